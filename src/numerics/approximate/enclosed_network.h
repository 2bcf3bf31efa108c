#pragma once

#include <memory>
#include <vector>

#include "model/model.h"
#include "numerics/approximate/target_function.h"

namespace rankstream::approximation {

/// The network in exact arithmetic, with its preprocessing. It must outlive the result.
[[nodiscard]] std::unique_ptr<Enclosed> enclosed_network(const model::Model& network,
                                                         const std::vector<Variable>& domain);

}  // namespace rankstream::approximation
