#include "io/replaceable.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <utility>

#include "core/text.h"
#include "io/npy.h"
#include "io/safetensors.h"

namespace rankstream::io {
namespace {

constexpr std::size_t telling_bytes = 4096;

// In the order of Content.
constexpr std::array content_names{
    "a safetensors file",   "an npy array", "an ONNX model",     "an HTML page", "exported C",
    "an exported LP model", "JSON",         "CSV or other text", "binary data"};

// In lower case. ONNX has no signature, but starts with the field that holds its version.
constexpr std::array<std::pair<std::string_view, Content>, 6> content_starts{
    {{"\x08", Content::onnx},
     {"<!doctype html", Content::page},
     {"<html", Content::page},
     {"/* a ", Content::c_source},
     {"\\ y is ", Content::lp},
     {"[{", Content::json}}};

}  // namespace

Content content_of(std::string_view bytes) {
  if (is_safetensors(bytes)) return Content::safetensors;
  if (is_npy(bytes)) return Content::npy;
  for (const auto& [start, content] : content_starts) {
    if (same_word(bytes.substr(0, start.size()), start)) return content;
  }
  const auto is_binary = [](unsigned char c) { return c < '\t'; };
  return std::ranges::any_of(bytes.substr(0, telling_bytes), is_binary) ? Content::other
                                                                        : Content::text;
}

void require_replaceable(const std::filesystem::path& path, Content content) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || file_size(path, ignored) == 0) return;
  std::string head(telling_bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(static_cast<std::size_t>(file.read(head.data(), telling_bytes).gcount()));
  const Content found = head.empty() ? Content::other : content_of(head);
  // A few words on one line are a placeholder, and no table.
  constexpr std::size_t few = 40;
  const bool placeholder = found == Content::text && head.size() < few &&
                           trim(head).find_first_of("\r\n") == std::string::npos;
  if (found == content || placeholder) return;
  refuse("{}: holds {}, which would be lost to {}. Choose another name, or delete that file.",
         path.string(), content_names.at(static_cast<std::size_t>(found)),
         content_names.at(static_cast<std::size_t>(content)));
}

}  // namespace rankstream::io
