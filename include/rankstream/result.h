#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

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
  converged,  ///< An iteration reached its goal, or ceased to change.
  iteration_limit,
  time_limit,
};

struct Progress {
  std::string_view stage = {};  ///< A word or two, such as "fitting".
  std::size_t done = 0;
  std::size_t total = 0;  ///< 0 if it is not known.
  std::optional<std::size_t> rank = {};
  std::optional<double> error = {};
};

/// Called often, on the caller's thread. Return false to cancel.
using ProgressCallback = std::function<bool(const Progress&)>;

}  // namespace rankstream
