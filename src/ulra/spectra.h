#pragma once

#include <vector>

#include "core/monitor.h"
#include "formats/json.h"
#include "rankstream/ulra.h"

namespace rankstream::streamability {

/// Everything in the report that follows from the residuals alone.
[[nodiscard]] UlraReport analyse(std::vector<Matrix> residuals, const UlraOptions& options,
                                 Monitor& monitor);

[[nodiscard]] formats::Json to_json(const UlraReport& report);

}  // namespace rankstream::streamability
