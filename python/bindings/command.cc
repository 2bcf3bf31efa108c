#include <string>
#include <vector>

#include "areas.h"
#include "core/memory.h"
#include "gil.h"
#include "io/arrow_file.h"
#include "program.h"

namespace rankstream::python {
namespace {

// The command runs inside Python, and not as a program of its own, so that it can call pyarrow.
int run_command(const std::vector<nb::bytes>& given) {
  std::vector<std::string> words;
  words.reserve(given.size());
  std::vector<char*> arguments;
  arguments.reserve(given.size());
  for (const nb::bytes& word : given)
    arguments.push_back(words.emplace_back(word.c_str(), word.size()).data());
  // Here pyarrow and NumPy are loaded for the file's sake, so they count against a memory limit.
  io::arrow_reader().library_bytes = 128 * mebibyte;
  const Unlocked unlocked;
  return cli::run_program(static_cast<int>(arguments.size()), arguments.data());
}

}  // namespace

void bind_command(nb::module_& module) { module.def("run_command", run_command); }

}  // namespace rankstream::python
