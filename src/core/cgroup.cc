#include "core/cgroup.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "core/memory.h"

namespace rankstream {
namespace {

// The least `limit_in(folder, unified)` over this process's groups and those above them, since a
// limit binds the groups below it too. Slurm and Kubernetes set theirs a few levels up.
template <class Limit>
std::size_t least_limit(const std::filesystem::path& root, const std::string& controller,
                        const Limit& limit_in) {
  std::size_t limit = unlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "4:cpu,cpuacct:/a/b" under v1, and "0::/a/b" under v2.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      for (const std::string& mount : {controllers, unified ? controllers : controller})
        limit = std::min(limit, limit_in(root / "sys/fs/cgroup" / mount / group, unified));
      if (group.empty()) break;
    }
  }
  return limit;
}

}  // namespace

std::size_t cgroup_memory(const std::filesystem::path& root) {
  return least_limit(root, "memory", [](const std::filesystem::path& folder, bool unified) {
    std::size_t bytes = 0;
    std::ifstream file(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
    return file >> bytes ? bytes : unlimited;
  });
}

// No quota is written as "max" under v2, and as -1 under v1.
std::size_t cgroup_cores(const std::filesystem::path& root) {
  return least_limit(root, "cpu", [](const std::filesystem::path& folder, bool unified) {
    double quota = 0;
    double period = 0;
    if (unified) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? static_cast<std::size_t>(std::ceil(quota / period))
                                   : unlimited;
  });
}

}  // namespace rankstream
