#pragma once

#include <cstdint>
#include <string>

#include "flags.h"
#include "linalg/parallel.h"
#include "outputs.h"
#include "rankstream/solve.h"
#include "terminal.h"

namespace rankstream::cli {

/// Loads a problem and says what was read. No file of it may be one of the `outputs`.
inline Problem load_problem(const std::string& path, std::uint64_t seed, std::size_t threads,
                            const Outputs& outputs) {
  require_outputs(outputs, {path});
  const linalg::Threads shared(threads);
  Problem problem = Problem::load(path, seed);
  for (const std::string& note : problem.notes) say("read", note);
  require_outputs(outputs, {problem.files.begin(), problem.files.end()});
  return problem;
}

}  // namespace rankstream::cli
