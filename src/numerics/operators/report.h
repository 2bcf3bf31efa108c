#pragma once

#include "io/json.h"
#include "numerics/operators/low_rank.h"

namespace rankstream::operators {

[[nodiscard]] io::Json to_json(const SolveReport& report, const Operator& op);

/// What is saved with the operator, which has no times.
[[nodiscard]] io::Json lasting_report(const LowRankOperator::Contents& op);
[[nodiscard]] io::Json full_report(const LowRankOperator::Contents& op);

}  // namespace rankstream::operators
