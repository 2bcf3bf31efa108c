#pragma once

#include <string>
#include <string_view>

#include "model/polyline.h"
#include "rankstream/export.h"

namespace rankstream::exporting {

/// An export without its opening comment, and the most by which it differs from the polyline.
struct Written {
  std::string text;
  double added_error = 0;  ///< At inputs that its type can hold.
  double input_step = 0;   ///< The widest gap between those.
};

[[nodiscard]] std::string to_breakpoints(const model::Polyline& line, std::string_view input,
                                         std::string_view output);
[[nodiscard]] std::string to_lp(const model::Polyline& line);
[[nodiscard]] Written to_float_lookup(const model::Polyline& line, Outside outside,
                                      std::string_view prefix);
[[nodiscard]] Written to_fixed_lookup(const model::Polyline& line, Outside outside,
                                      std::string_view prefix);

}  // namespace rankstream::exporting
