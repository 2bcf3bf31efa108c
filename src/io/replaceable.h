#pragma once

#include <filesystem>
#include <string_view>

/// A slip in an output's name must not cost a table, so a file gives way only to its own kind.
namespace rankstream::io {

/// What a file is by its first bytes. Names do not count: a table may have any.
enum class Content { safetensors, npy, onnx, page, c_source, lp, json, text, other };

[[nodiscard]] Content content_of(std::string_view bytes);

/// Throws an InputError if `path` is a regular file that is neither empty nor of that kind.
void require_replaceable(const std::filesystem::path& path, Content content);

}  // namespace rankstream::io
