#pragma once

#include <string>
#include <string_view>

/// Decimals as Arrow stores them: a whole number of 4 to 32 `bytes`, in two's complement with the
/// least significant byte first, which is divided by 10 to the power of `scale`.
namespace rankstream::io {

/// With all the digits of its scale, as in 3.10.
[[nodiscard]] std::string decimal_text(std::string_view bytes, int scale);
/// The nearest double.
[[nodiscard]] double decimal_value(std::string_view bytes, int scale);

}  // namespace rankstream::io
