#include "network/export.h"

#include "core/text.h"
#include "formats/atomic_file.h"
#include "rankstream/export.h"

namespace rankstream {
namespace {

// Two exported networks can then be linked into one program.
std::string c_prefix(const std::filesystem::path& path) {
  std::string prefix = path.stem().string();
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  for (char& c : prefix) {
    if (!is_letter(c) && !is_digit(c)) c = '_';
  }
  return !prefix.empty() && is_letter(prefix[0]) ? prefix : "model_" + prefix;
}

}  // namespace

void export_network(const Network& network, const std::filesystem::path& path) {
  network::require_described(network);
  const std::string extension = path.extension().string();
  if (same_word(extension, ".onnx")) {
    formats::write_file(path, network::to_onnx(network.contents()));
  } else if (same_word(extension, ".c")) {
    formats::write_file(path, network::to_c(network.contents(), c_prefix(path)));
  } else {
    refuse("{}: the extension names no format that a network can be exported in. Use .onnx or .c.",
           path.string());
  }
}

}  // namespace rankstream
