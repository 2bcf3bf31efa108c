#include "core/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

#include "core/cgroup.h"
#include "core/text.h"
#include "core/thread_pool.h"

namespace rankstream {
namespace {

// Libraries, stacks and each thread's heap take addresses without taking memory.
std::size_t address_limit() {
  std::size_t limit = unlimited;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit given{};
    if (getrlimit(resource, &given) != 0 || given.rlim_cur == RLIM_INFINITY) continue;
    const std::size_t reserved = (224 + 72 * available_cores()) * mebibyte;
    limit = std::min(limit, given.rlim_cur - std::min(reserved, given.rlim_cur / 4 * 3));
  }
  return limit;
}

}  // namespace

std::size_t usable_memory() {
  static const std::size_t machine = std::min(
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)), cgroup_memory());
  return std::min(machine, address_limit());
}

std::size_t require_size(const Message& option, std::string_view text) {
  double count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string_view unit = trim({end, text.end()});
  const std::size_t letter =
      unit.empty() ? std::string_view::npos
                   : std::string_view("kmgt").find(
                         static_cast<char>(std::tolower(static_cast<unsigned char>(unit.front()))));
  if (letter != std::string_view::npos) {
    unit.remove_prefix(1);
    count *= std::pow(same_word(unit, "b") ? 1000 : 1024, letter + 1);
    if (same_word(unit, "i") || same_word(unit, "ib")) unit = {};
  }
  const bool in_range = count >= 1 && count < 0x1p62;
  if (failure != std::errc() || !in_range || (!unit.empty() && !same_word(unit, "b")))
    refuse("{} is {}, but must be a size such as 500M or 2G.", option, in_quotes(text));
  return static_cast<std::size_t>(count);
}

}  // namespace rankstream
