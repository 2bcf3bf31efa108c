#include "io/idx.h"

#include <algorithm>
#include <array>

#include "io/limits.h"

namespace rankstream::io {
namespace {

struct Code {
  char byte;
  char type;
  std::size_t item_bytes;
};

constexpr std::array codes{Code{0x08, 'u', 1}, Code{0x09, 'i', 1}, Code{0x0B, 'i', 2},
                           Code{0x0C, 'i', 4}, Code{0x0D, 'f', 4}, Code{0x0E, 'f', 8}};

}  // namespace

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 &&
         std::ranges::count(codes, bytes[2], &Code::byte) > 0;
}

PackedArray idx_layout(std::string_view file, std::string_view source) {
  if (!is_idx(file)) refuse("{}: does not start as an IDX file does. Download it again.", source);
  const Code code = *std::ranges::find(codes, file[2], &Code::byte);
  const std::size_t axes = static_cast<unsigned char>(file[3]);
  PackedArray layout{
      .type = code.type, .item_bytes = code.item_bytes, .big_endian = true, .offset = 4 + 4 * axes};
  if (axes > max_axes || file.size() < layout.offset) {
    refuse("{}: the IDX header is cut short or corrupt. Download the file again.", source);
  }
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::size_t length = 0;
    for (const char byte : file.substr(4 + 4 * axis, 4)) {
      length = length * 256 + static_cast<unsigned char>(byte);
    }
    layout.shape.push_back(length);
  }
  return layout;
}

}  // namespace rankstream::io
