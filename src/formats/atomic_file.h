#pragma once

#include <filesystem>
#include <string_view>

namespace rankstream::formats {

/// Throws an InputError unless `write_file` could replace `path`. Nothing is left behind.
void require_writable(const std::filesystem::path& path);

/// Replaces `path` in one step: after a crash or a full disk the old file is still whole. A link
/// is followed, and a device or pipe is written to in place. Failure is a RunError.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace rankstream::formats
