#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/monitor.h"
#include "core/random.h"
#include "rankstream/domain.h"
#include "rankstream/operator.h"

namespace rankstream::operators {

/// Refuses a domain that is empty, not finite, or of another shape than the operator's.
void check_domain(const Domain& domain, const Operator& op);

/// Coordinates in a box, a row for each point. With `corners`, every fourth is one.
[[nodiscard]] Matrix random_coordinates(const Box& box, std::size_t count, bool corners,
                                        Random random);
[[nodiscard]] Matrix point_at(const Box& box, std::span<const double> coordinates);

/// The samples, the iterates of a trajectory, or `count` random points of a box.
[[nodiscard]] std::vector<Matrix> points_of(const Domain& domain, const Operator& op,
                                            std::size_t count, std::uint64_t seed,
                                            Monitor& monitor);

/// x - T(x) - decay x: the part of the residual that may have a low rank. It must be finite.
[[nodiscard]] Matrix bare_residual(const Operator& op, const Matrix& point);

}  // namespace rankstream::operators
