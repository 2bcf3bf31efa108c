#include "io/letter_case.h"

#include <utf8proc.h>

#include <algorithm>

#include "io/unicode.h"

namespace rankstream::io {

std::string upper_case(std::string_view text, bool title) {
  std::vector<std::uint32_t> points;
  for (bool within = false; !text.empty();) {
    utf8proc_int32_t point = 0;
    text.remove_prefix(static_cast<std::size_t>(std::max<utf8proc_ssize_t>(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         &point),
        1)));
    points.push_back(static_cast<std::uint32_t>(title && within ? utf8proc_tolower(point)
                                                                : utf8proc_toupper(point)));
    within = utf8proc_toupper(point) != utf8proc_tolower(point);
  }
  return from_code_points(points);
}

}  // namespace rankstream::io
