#include "formats/packed_array.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/pages.h"
#include "core/shape.h"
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

// The upper half of a float.
struct BrainHalf {
  std::uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

template <class Stored, class Kept>
Kept load(const char* start, std::size_t position, bool big_endian) {
  std::array<char, sizeof(Stored)> item{};
  std::memcpy(item.data(), start + position * item.size(), item.size());
  if (big_endian) std::ranges::reverse(item);
  Stored value;
  std::memcpy(&value, item.data(), item.size());
  return static_cast<Kept>(value);
}

template <class Stored, class Kept>
void widen(const char* start, bool big_endian, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = load<Stored, Kept>(start, i, big_endian);
}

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
      (*cells)[i * columns + j] =
          load<Stored, Kept>(start, i * row_step + places[j] * column_step, layout.big_endian);
    }
  }
  return numeric_table(source, {cells->data(), rows, columns}, cells);
}

struct Converter {
  char type;
  std::size_t item_bytes;
  Table (*convert)(Bytes, const PackedArray&, std::size_t, const std::string&);
  void (*widen)(const char*, bool, std::span<double>);
};

template <class Stored, class Kept>
constexpr Converter converter(char type) {
  return {type, sizeof(Stored), convert<Stored, Kept>, widen<Stored, Kept>};
}

constexpr std::array converters{
    converter<std::uint8_t, std::uint8_t>('b'),
    converter<std::uint8_t, std::uint8_t>('u'),
    converter<std::uint16_t, float>('u'),
    converter<std::uint32_t, double>('u'),
    converter<std::uint64_t, double>('u'),
    converter<std::int8_t, float>('i'),
    converter<std::int16_t, float>('i'),
    converter<std::int32_t, double>('i'),
    converter<std::int64_t, double>('i'),
    converter<Half, float>('f'),
    converter<BrainHalf, float>('B'),
    converter<float, float>('f'),
    converter<double, double>('f'),
    converter<long double, double>('f'),
};

// Also checks the size that `layout` promises against the file's.
const Converter& converter_for(const PackedArray& layout, std::size_t file_bytes,
                               std::string_view source) {
  const auto* found = std::ranges::find_if(converters, [&](const Converter& known) {
    return known.type == layout.type && known.item_bytes == layout.item_bytes;
  });
  if (found == converters.end()) {
    refuse("{}: holds numbers of {} bytes, which are not supported. Save them as float32.", source,
           layout.item_bytes);
  }
  const std::size_t promised = saturating_product(entries(layout.shape), layout.item_bytes);
  const std::size_t held = file_bytes - layout.offset;
  if (promised != held) {
    refuse(
        "{}: the header promises {} numbers of {} each, but {} follow it. The file is {}: copy or "
        "save it again.",
        source, shape_text(layout.shape), counted(layout.item_bytes, "byte"), counted(held, "byte"),
        promised > held ? "cut short" : "corrupt or holds several arrays");
  }
  return *found;
}

}  // namespace

std::vector<double> unpack_numbers(std::string_view bytes, const PackedArray& layout,
                                   std::string_view source) {
  const Converter& found = converter_for(layout, bytes.size(), source);
  require_room(entries(layout.shape) * sizeof(double), source);
  std::vector<double> values = huge_vector(entries(layout.shape));
  found.widen(bytes.substr(layout.offset).begin(), layout.big_endian, values);
  return layout.column_major ? from_column_major(values, layout.shape) : std::move(values);
}

Table unpack_table(Bytes bytes, const PackedArray& layout, const std::string& source) {
  if (layout.shape.empty()) {
    refuse("{}: holds a single number. Save an array with a row for each example.", source);
  }
  const Converter& found = converter_for(layout, bytes.size(), source);
  const std::size_t columns = entries(std::span(layout.shape).subspan(1));
  require_shape(layout.shape[0], columns, source);
  Table table = found.convert(std::move(bytes), layout, columns, source);
  table.images = layout.shape.size() > 2;
  table.description = shape_text(layout.shape);
  return table;
}

}  // namespace rankstream::formats
