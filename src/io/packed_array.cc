#include "io/packed_array.h"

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

namespace rankstream::io {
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

template <class Stored, class Kept>
void convert(const char* numbers, bool big_endian, std::size_t count, void* out, std::size_t step) {
  for (std::size_t i = 0; i < count; ++i)
    static_cast<Kept*>(out)[i * step] = load<Stored, Kept>(numbers, i, big_endian);
}

struct Converter {
  char type;
  std::size_t item_bytes;
  Unpacking unpacking;
  void (*widen)(const char*, bool, std::span<double>);
};

template <class Stored, class Kept>
constexpr Converter converter(char type) {
  return {type,
          sizeof(Stored),
          {static_cast<const Kept*>(nullptr), sizeof(Kept), std::is_same_v<Stored, Kept>,
           convert<Stored, Kept>},
          widen<Stored, Kept>};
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

float half_to_float(std::uint16_t bits) { return static_cast<float>(Half{bits}); }

std::vector<double> unpack_numbers(std::string_view bytes, const PackedArray& layout,
                                   std::string_view source) {
  const Converter& found = converter_for(layout, bytes.size(), source);
  require_room(entries(layout.shape) * sizeof(double), source);
  std::vector<double> values = huge_vector(entries(layout.shape));
  found.widen(bytes.substr(layout.offset).begin(), layout.big_endian, values);
  return layout.column_major ? from_column_major(values, layout.shape) : std::move(values);
}

Unpacking unpacking_for(const PackedArray& layout, std::size_t file_bytes,
                        std::string_view source) {
  Unpacking unpacking = converter_for(layout, file_bytes, source).unpacking;
  if (layout.big_endian && layout.item_bytes > 1) unpacking.is_plain = false;
  return unpacking;
}

}  // namespace rankstream::io
