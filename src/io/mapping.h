#pragma once

#include <cstddef>
#include <memory>

namespace rankstream::io {

/// Maps a file for reading; null on failure, with errno set. Touching a page that the file has
/// since lost would end the process with SIGBUS. Here the mapping then reads as zeros instead.
[[nodiscard]] std::shared_ptr<char> map_file(int descriptor, std::size_t size);

}  // namespace rankstream::io
