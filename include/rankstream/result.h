#pragma once

namespace rankstream {

/// What stands behind a reported error.
enum class Evidence {
  proved,       ///< It holds on the whole domain, for the numbers as saved.
  conditional,  ///< It holds on the whole domain, given an assumption that the report names.
  measured,     ///< It was seen at the points checked.
};

/// Why a computation ended.
enum class Stop {
  finished,   ///< It did all the work that was asked for.
  stalled,    ///< More work had stopped helping.
  cancelled,  ///< The progress callback returned false.
};

}  // namespace rankstream
