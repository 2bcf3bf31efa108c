#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/interrupt.h"

/// Pieces of C source.
namespace rankstream::exporting {

/// The shortest digits that read back as the same number.
template <class T>
std::string c_number(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  }
  std::string digits = fmt::format("{}", value);
  if (std::is_same_v<T, std::uint64_t>) digits += 'u';
  if (std::is_floating_point_v<T> && digits.find_first_of(".e") == std::string::npos)
    digits += ".0";
  return std::is_same_v<T, float> ? digits + "f" : digits;
}

template <class T, class Spell>
std::string c_array(std::string_view declaration, const std::vector<T>& values,
                    const Spell& spell) {
  std::string text = fmt::format("{}[{}] = {{", declaration, values.size());
  std::size_t column = 100;
  for (const T& value : values) {
    const std::string& item = spell(value);
    if (column + item.size() + 2 > 100) {
      Interrupt::poll();
      text += "\n   ";
      column = 3;
    }
    fmt::format_to(std::back_inserter(text), " {},", item);
    column += item.size() + 2;
  }
  return text + "\n};\n";
}

template <class T>
std::string c_type() {
  if (std::is_floating_point_v<T>) return std::is_same_v<T, float> ? "float" : "double";
  return fmt::format("{}int{}_t", std::is_signed_v<T> ? "" : "u", 8 * sizeof(T));
}

template <class T>
std::string c_numbers(std::string_view prefix, std::string_view name,
                      const std::vector<T>& values) {
  return c_array(fmt::format("static const {} {}_{}", c_type<T>(), prefix, name), values,
                 c_number<T>);
}

}  // namespace rankstream::exporting
