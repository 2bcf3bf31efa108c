#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "fuzz.h"
#include "rankstream/solve.h"

void consume(std::string_view bytes) {
  // Without a slash or an escape, a path in the problem cannot leave this folder.
  if (bytes.find_first_of("/\\") != std::string_view::npos) return;
  static const auto folder =
      std::filesystem::temp_directory_path() / ("rankstream-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "problem.json") << bytes;
  const rankstream::Problem problem = rankstream::Problem::load(folder / "problem.json");
  static_cast<void>(problem.op(problem.start));
}
