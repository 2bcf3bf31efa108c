#pragma once

#include <cstdint>
#include <string>

#include "flags.h"
#include "linalg/parallel.h"
#include "rankstream/solve.h"
#include "terminal.h"

namespace rankstream::cli {

/// Loads a problem and says what was read. No file of it may be the `output`, if there is one.
inline Problem load_problem(const std::string& path, std::uint64_t seed, std::size_t threads,
                            const std::optional<std::filesystem::path>& output = {}) {
  if (output) require_output(*output, {path});
  const linalg::Threads shared(threads);
  Problem problem = Problem::load(path, seed);
  for (const std::string& note : problem.notes) say("read", note);
  if (output) require_output(*output, {problem.files.begin(), problem.files.end()});
  return problem;
}

}  // namespace rankstream::cli
