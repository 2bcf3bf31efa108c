#pragma once

#include "formats/json.h"
#include "operators/low_rank.h"

namespace rankstream::operators {

[[nodiscard]] formats::Json to_json(const SolveReport& report, const Operator& op);

/// What is saved with the operator, which has no times.
[[nodiscard]] formats::Json lasting_report(const LowRankOperator::Contents& op);
[[nodiscard]] formats::Json full_report(const LowRankOperator::Contents& op);

}  // namespace rankstream::operators
