#pragma once

#include <vector>

#include "core/monitor.h"
#include "io/json.h"
#include "rankstream/ulra.h"

namespace rankstream::streamability {

/// The most that the highest rank that pays may leave.
inline constexpr double streamable_error = 0.2;

/// Everything in the report that follows from the residuals alone.
[[nodiscard]] UlraReport analyse(std::vector<Matrix> residuals, const UlraOptions& options,
                                 Monitor& monitor);

[[nodiscard]] io::Json to_json(const UlraReport& report);

}  // namespace rankstream::streamability
