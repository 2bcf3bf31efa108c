#include "address_limit.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "command.h"
#include "core/memory.h"
#include "terminal.h"

namespace rankstream::cli {
namespace {

bool has_address_limit() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit given{};
    return getrlimit(resource, &given) == 0 && given.rlim_cur != RLIM_INFINITY;
  });
}

}  // namespace

void restart_for_address_limit(char** arguments) {
  if (!has_address_limit()) return;
  std::string setting = "OPENBLAS_NUM_THREADS=1";
  if (environ[0] == nullptr || environ[0] != setting) {
    std::vector<char*> variables{setting.data()};
    for (char** variable = environ; *variable != nullptr; ++variable)
      variables.push_back(*variable);
    variables.push_back(nullptr);
    execve("/proc/self/exe", arguments, variables.data());
  }
}

void require_addresses() {
  if (!has_address_limit()) return;
  constexpr std::size_t needed = 160 * mebibyte;
  void* space = mmap(nullptr, needed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) {
    say("error",
        "`ulimit -v` or `-d` leaves too few addresses for OpenBLAS. Raise it to 400000 or more; "
        "--memory-limit bounds the memory itself.");
    std::_Exit(failed);
  }
  munmap(space, needed);
}

}  // namespace rankstream::cli
