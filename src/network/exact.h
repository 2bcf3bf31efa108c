#pragma once

#include <optional>
#include <vector>

#include "network/network.h"
#include "rankstream/tensor.h"

/// A network of numeric inputs in double precision, with its preprocessing and its outputs' units.
namespace rankstream::network {

[[nodiscard]] double activate(Activation activation, double x);

/// A row of outputs for each row of inputs.
[[nodiscard]] Matrix evaluate_exactly(const Network::Contents& network, Matrix inputs);

/// The most by which evaluating on the domain in `precision` can differ from exact arithmetic, for
/// sums in any order. It allows each activation an error of 1e-6 or 1e-15 times max(1, |result|).
[[nodiscard]] double rounding_bound(const Network::Contents& network,
                                    const std::vector<Variable>& domain, Precision precision);

/// In the Euclidean norm of the inputs. Unset for threshold units.
[[nodiscard]] std::optional<double> lipschitz_bound(const Network::Contents& network,
                                                    const std::vector<Variable>& domain);

}  // namespace rankstream::network
