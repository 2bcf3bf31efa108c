#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "io/replaceable.h"

namespace rankstream::io {

/// Throws an InputError unless `write_file` could replace `path`. Nothing is left behind.
void require_writable(const std::filesystem::path& path);

/// Replaces `path` in one step: after a crash or a full disk the old file is still whole. A link
/// is followed, and a device or pipe is written to in place. A file of another kind is an
/// InputError (see `require_replaceable`), and failure a RunError.
void write_file(const std::filesystem::path& path, std::string_view contents);

using Write = std::function<void(std::string_view)>;
/// The same for contents that `produce` gives in pieces. If it throws, the old file stays.
void write_pieces(const std::filesystem::path& path,
                  const std::function<void(const Write&)>& produce,
                  Content content = Content::text);

}  // namespace rankstream::io
