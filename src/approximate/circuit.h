#pragma once

#include "formats/json.h"
#include "rankstream/approximate.h"

namespace rankstream::approximation {

/// The report as JSON, without its time.
[[nodiscard]] formats::Json to_json(const CircuitReport& report);

}  // namespace rankstream::approximation
