#pragma once

#include <vector>

#include "io/json.h"
#include "numerics/approximate/specification.h"

namespace rankstream::approximation {

[[nodiscard]] std::size_t hidden_units(const std::vector<Layer>& layers);

/// The report on a candidate, whose network is left as it is.
[[nodiscard]] ApproximateReport judged(const Specification& task, const Network& network,
                                       const Proof& proof);

/// The report as JSON, without its time.
[[nodiscard]] io::Json to_json(const ApproximateReport& report, const Claim& claim,
                               const std::vector<Variable>& domain);

/// Whether such a report's claim was neither proved nor refuted.
[[nodiscard]] bool is_undecided(const io::Json& report);

}  // namespace rankstream::approximation
