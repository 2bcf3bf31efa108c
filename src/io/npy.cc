#include "io/npy.h"

#include "core/shape.h"
#include "core/text.h"
#include "io/limits.h"

namespace rankstream::io {
namespace {

// The header is a Python dictionary with three known keys. Returns the text after a key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

bool parse_type(std::string_view text, bool texts, PackedArray& layout) {
  if (text.size() < 5 || (text[0] != '\'' && text[0] != '"')) return false;
  layout.big_endian = text[1] == '>';
  layout.type = text[2];
  const bool known =
      std::string_view("<>|=").find(text[1]) != std::string_view::npos &&
      std::string_view(texts ? "fiubUS" : "fiub").find(text[2]) != std::string_view::npos;
  text.remove_prefix(3);
  layout.item_bytes = take_count(text).value_or(0);
  if (layout.type == 'U') layout.item_bytes = saturating_product(layout.item_bytes, 4);
  return known && layout.item_bytes > 0;
}

bool parse_shape(std::string_view text, PackedArray& layout) {
  if (!take_prefix(text, "(")) return false;
  while (!(text = trim(text)).starts_with(')')) {
    const auto length = take_count(text);
    if (!length || layout.shape.size() == max_axes) return false;
    layout.shape.push_back(*length);
    take_prefix(text, "L");  // Python 2 marked long integers.
    text = trim(text);
    take_prefix(text, ",");
  }
  return true;
}

}  // namespace

PackedArray npy_layout(std::string_view file, std::string_view source, bool texts) {
  const auto damaged = [&] {
    refuse("{}: the npy header is cut short or corrupt. Save the array again.", source);
  };
  constexpr std::size_t magic_bytes = 8;
  if (!is_npy(file) || file.size() < magic_bytes + 4) damaged();
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3) {
    refuse("{}: is npy version {}, but 1 to 3 are supported. Save it with numpy.save.", source,
           version);
  }
  const std::size_t start = magic_bytes + (version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t i = start; i > magic_bytes; --i) {
    length = length * 256 + static_cast<unsigned char>(file[i - 1]);
  }
  if (length > file.size() - start) damaged();
  const std::string_view header = file.substr(start, length);

  PackedArray layout{.offset = start + length};
  const std::string_view order = value_of(header, "fortran_order");
  layout.column_major = order.starts_with("True");
  const std::string_view type = value_of(header, "descr");
  if (type.empty() || (!layout.column_major && !order.starts_with("False"))) damaged();
  if (type.starts_with("'|O")) {
    refuse(
        "{}: holds pickled Python objects, which are not safe to load. Save texts with "
        ".astype(str), and numbers with .astype('float32').",
        source);
  }
  if (type.starts_with('['))
    refuse(
        "{}: holds records with named fields. Save it as a table in Parquet or CSV, or give the "
        "array itself in Python.",
        source);
  if (!parse_type(type, texts, layout)) {
    refuse(
        "{}: the array's type is {}, which is not a real number. Save it with "
        ".astype('float32'), or as a table in CSV or Parquet.",
        source, printable(type.substr(0, type.find(','))));
  }
  if (!parse_shape(value_of(header, "shape"), layout)) damaged();
  return layout;
}

std::string format_npy(const TensorView& tensor) {
  std::string header = fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({},)}}",
                                   fmt::join(tensor.shape, ", "));
  constexpr std::size_t before = 10;
  header.resize((before + header.size()) / 64 * 64 + 63 - before, ' ');
  header += '\n';
  std::string bytes{"\x93NUMPY\x01\x00", 8};
  bytes += {static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return (bytes + header)
      .append(reinterpret_cast<const char*>(tensor.data), entries(tensor.shape) * sizeof(double));
}

}  // namespace rankstream::io
