#pragma once

#include <cstddef>
#include <filesystem>

/// The limits that a container or a batch system puts on this process, under cgroup v1 or v2. Each
/// is `unlimited` if there is none. `root` is the folder that holds proc/ and sys/.
namespace rankstream {

/// In bytes.
[[nodiscard]] std::size_t cgroup_memory(const std::filesystem::path& root = "/");
/// The quota of processor time, rounded up to whole cores.
[[nodiscard]] std::size_t cgroup_cores(const std::filesystem::path& root = "/");

}  // namespace rankstream
