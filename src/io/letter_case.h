#pragma once

#include <string>
#include <string_view>

namespace rankstream::io {

/// With every letter in upper case, or with `title` only the first of each word.
[[nodiscard]] std::string upper_case(std::string_view text, bool title);

}  // namespace rankstream::io
