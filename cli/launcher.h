#pragma once

#include <optional>
#include <string>

namespace rankstream::cli {

/// What the environment says about the launcher that started this process.
struct Launch {
  std::string variable;  ///< The one that shows it.
  bool offers_mpi = false;
  bool is_first = false;
  bool has_others = false;
};

/// Unset if the process was started on its own, or if RANKSTREAM_MPI is 0.
[[nodiscard]] std::optional<Launch> find_launch();

}  // namespace rankstream::cli
