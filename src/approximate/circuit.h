#pragma once

#include "formats/json.h"
#include "formats/table.h"
#include "rankstream/approximate.h"

namespace rankstream::approximation {

[[nodiscard]] CircuitReport from_table(const formats::Table& table, const CircuitOptions& options);

/// The report as JSON, without its time.
[[nodiscard]] formats::Json to_json(const CircuitReport& report);

}  // namespace rankstream::approximation
