#pragma once

#include <optional>
#include <vector>

#include "model/model.h"

/// Bounds on a network over a box of inputs, by interval propagation.
namespace rankstream::model {

/// The most by which evaluating on the domain in `precision` can differ from exact arithmetic, for
/// sums in any order. It allows each activation an error of 1e-6 or 1e-15 times max(1, |result|).
[[nodiscard]] double rounding_bound(const Model& network, const std::vector<Variable>& domain,
                                    Precision precision);

/// In the Euclidean norm of the inputs. Unset for threshold units.
[[nodiscard]] std::optional<double> lipschitz_bound(const Model& network,
                                                    const std::vector<Variable>& domain);

}  // namespace rankstream::model
