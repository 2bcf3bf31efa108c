#include "formats/packed_array.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/text.h"

namespace rankstream::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
    const auto fraction = static_cast<float>(bits & 0x3FFU);
    float size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 0x1F) {
      size = fraction == 0 ? std::numeric_limits<float>::infinity()
                           : std::numeric_limits<float>::quiet_NaN();
    }
    return (bits & 0x8000U) != 0 ? -size : size;
  }
};

// For each column of the table, its place among the columns of the file.
std::vector<std::size_t> column_places(const PackedArray& layout, std::size_t columns) {
  std::vector<std::size_t> places(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    std::size_t rest = column;
    for (std::size_t axis = layout.shape.size() - 1; axis > 0; --axis) {
      places[column] = places[column] * layout.shape[axis] + rest % layout.shape[axis];
      rest /= layout.shape[axis];
    }
    if (!layout.column_major) places[column] = column;
  }
  return places;
}

template <class Stored, class Kept>
Table convert(Bytes bytes, const PackedArray& layout, std::size_t columns,
              const std::string& source) {
  const std::size_t rows = layout.shape[0];
  const char* start = bytes.data() + layout.offset;
  if (std::is_same_v<Stored, Kept> && (!layout.big_endian || sizeof(Kept) == 1) &&
      !layout.column_major && layout.offset % sizeof(Kept) == 0) {
    return numeric_table(source, {reinterpret_cast<const Kept*>(start), rows, columns},
                         std::make_shared<Bytes>(std::move(bytes)));
  }
  require_room(rows * columns * sizeof(Kept), source);
  const auto cells = std::make_shared<std::vector<Kept>>(rows * columns);
  const std::vector<std::size_t> places = column_places(layout, columns);
  const std::size_t row_step = layout.column_major ? 1 : columns;
  const std::size_t column_step = layout.column_major ? rows : 1;
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      std::array<char, sizeof(Stored)> item{};
      std::memcpy(item.data(), start + (i * row_step + places[j] * column_step) * item.size(),
                  item.size());
      if (layout.big_endian) std::ranges::reverse(item);
      Stored value;
      std::memcpy(&value, item.data(), item.size());
      (*cells)[i * columns + j] = static_cast<Kept>(value);
    }
  }
  return numeric_table(source, {cells->data(), rows, columns}, cells);
}

struct Converter {
  char type;
  std::size_t item_bytes;
  Table (*convert)(Bytes, const PackedArray&, std::size_t, const std::string&);
};

constexpr std::array converters{
    Converter{'b', 1, convert<std::uint8_t, std::uint8_t>},
    Converter{'u', 1, convert<std::uint8_t, std::uint8_t>},
    Converter{'u', 2, convert<std::uint16_t, float>},
    Converter{'u', 4, convert<std::uint32_t, double>},
    Converter{'u', 8, convert<std::uint64_t, double>},
    Converter{'i', 1, convert<std::int8_t, float>},
    Converter{'i', 2, convert<std::int16_t, float>},
    Converter{'i', 4, convert<std::int32_t, double>},
    Converter{'i', 8, convert<std::int64_t, double>},
    Converter{'f', 2, convert<Half, float>},
    Converter{'f', 4, convert<float, float>},
    Converter{'f', 8, convert<double, double>},
    Converter{'f', sizeof(long double), convert<long double, double>},
};

std::size_t saturating_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::size_t>::max() : product;
}

}  // namespace

Table unpack_table(Bytes bytes, const PackedArray& layout, const std::string& source) {
  const auto* converter = std::ranges::find_if(converters, [&](const Converter& known) {
    return known.type == layout.type && known.item_bytes == layout.item_bytes;
  });
  if (converter == converters.end()) {
    refuse("{}: holds numbers of {} bytes, which are not supported. Save them as float32.", source,
           layout.item_bytes);
  }
  if (layout.shape.empty()) {
    refuse("{}: holds a single number. Save an array with a row for each example.", source);
  }
  std::size_t columns = 1;
  for (std::size_t axis = 1; axis < layout.shape.size(); ++axis) {
    columns = saturating_product(columns, layout.shape[axis]);
  }
  const std::size_t promised =
      saturating_product(saturating_product(layout.shape[0], columns), layout.item_bytes);
  const std::size_t held = bytes.size() - layout.offset;
  if (promised != held) {
    refuse(
        "{}: the header promises {} numbers of {} each, but {} follow it. The file is {}: copy or "
        "save it again.",
        source, fmt::join(layout.shape, " x "), counted(layout.item_bytes, "byte"),
        counted(held, "byte"), promised > held ? "cut short" : "corrupt or holds several arrays");
  }
  require_shape(layout.shape[0], columns, source);
  Table table = converter->convert(std::move(bytes), layout, columns, source);
  table.images = layout.shape.size() > 2;
  table.description = fmt::format("{}", fmt::join(layout.shape, " x "));
  return table;
}

}  // namespace rankstream::formats
