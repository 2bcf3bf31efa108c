#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/require.h"
#include "linalg/factorize.h"
#include "rankstream/operator.h"

namespace rankstream {
namespace {

// A constraint's value is taken only at points that were projected on it.
Term constraint(const char* name, const MatrixMap& projection) {
  return {.name = name,
          .value = [](const Matrix&) { return 0.0; },
          .proximal = [projection](double) { return projection; }};
}

Matrix shrink_singular_values(const Matrix& x, double amount) {
  if (!std::isfinite(linalg::length(x.values))) return x;
  linalg::Svd parts = linalg::svd(x);
  const auto kept = static_cast<std::size_t>(
      std::ranges::count_if(parts.values, [&](double value) { return value > amount; }));
  for (double& value : parts.values) value -= amount;
  linalg::scale_rows(parts.right, parts.values);
  return linalg::multiply(linalg::Block(parts.left).column_range(0, kept),
                          linalg::Block(parts.right).row_range(0, kept));
}

}  // namespace

Term l1_norm(double weight) {
  require_not_negative(weight, "weight");
  const auto value = [weight](const Matrix& x) {
    return weight * std::accumulate(x.values.begin(), x.values.end(), 0.0,
                                    [](double sum, double entry) { return sum + std::abs(entry); });
  };
  const auto proximal = [weight](double step) -> MatrixMap {
    return [amount = weight * step](Matrix x) {
      for (double& entry : x.values) entry -= std::clamp(entry, -amount, amount);
      return x;
    };
  };
  return {.name = "l1", .value = value, .proximal = proximal};
}

Term nuclear_norm(double weight) {
  require_not_negative(weight, "weight");
  const auto value = [weight](const Matrix& x) {
    const std::vector<double> values = linalg::singular_values(x);
    return weight * std::accumulate(values.begin(), values.end(), 0.0);
  };
  const auto proximal = [weight](double step) -> MatrixMap {
    return [amount = weight * step](const Matrix& x) { return shrink_singular_values(x, amount); };
  };
  return {.name = "nuclear", .value = value, .proximal = proximal};
}

Term box_constraint(double lower, double upper) {
  constexpr double largest = std::numeric_limits<double>::max();
  const bool has_room = lower <= upper && lower <= largest && upper >= -largest;
  if (!has_room)
    refuse("A box from {} to {} is empty. Give a lower bound below the upper.", lower, upper);
  return constraint("box", [lower, upper](Matrix x) {
    for (double& entry : x.values) entry = std::clamp(entry, lower, upper);
    return x;
  });
}

Term ball_constraint(double radius) {
  require_not_negative(radius, "radius");
  return constraint("ball", [radius](Matrix x) {
    const double size = linalg::length(x.values);
    if (size > radius) linalg::mix(radius / size, x.values, 0, x.values);
    return x;
  });
}

}  // namespace rankstream
