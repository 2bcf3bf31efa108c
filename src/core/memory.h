#pragma once

#include <cstddef>
#include <limits>
#include <string_view>

#include "core/message.h"

namespace rankstream {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// What the program, its libraries and its small buffers take before there is any data.
inline constexpr std::size_t idle_bytes = 32 * mebibyte;

/// The least of the machine's memory, the cgroup's limit and what `ulimit` leaves. It ignores other
/// processes, so that equal runs make equal choices.
[[nodiscard]] std::size_t usable_memory();

/// Bytes from a text such as 500M, 1.5GiB or 2GB. K, M, G and T alone count in powers of 1024.
/// Any other text is refused in the name of `option`.
[[nodiscard]] std::size_t require_size(const Message& option, std::string_view text);

}  // namespace rankstream
