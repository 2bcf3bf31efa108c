#pragma once

#include "io/json.h"
#include "rankstream/approximate.h"
#include "table/table.h"

namespace rankstream::approximation {

[[nodiscard]] CircuitReport from_table(const table::Table& table, const CircuitOptions& options);

/// The report as JSON, without its time.
[[nodiscard]] io::Json to_json(const CircuitReport& report);

}  // namespace rankstream::approximation
