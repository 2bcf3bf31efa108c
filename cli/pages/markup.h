#pragma once

#include <string>
#include <string_view>

namespace rankstream::cli {

/// `text` as valid UTF-8 that stays text in an element or in a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

}  // namespace rankstream::cli
