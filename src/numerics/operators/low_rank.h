#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/json.h"
#include "io/safetensors.h"
#include "numerics/operators/region.h"
#include "rankstream/convert.h"

namespace rankstream {
namespace operators {

/// The part of the tolerance that the CP fit may use.
inline constexpr double fit_share = 0.25;

/// The matrices left_k right_k', for the unit columns k of two factors.
struct Atoms {
  Matrix left = {};
  Matrix right = {};

  [[nodiscard]] std::size_t count() const { return left.columns; }
  [[nodiscard]] Matrix gram() const;
  /// The inner product of each with the matrix whose entries are `x`.
  [[nodiscard]] std::vector<double> measure(std::span<const double> x) const;
  /// The same for each row of `all`.
  [[nodiscard]] Matrix measure_rows(const Matrix& all) const;
  /// x = keep x + scale sum(coefficients[k] atom k).
  void add(double keep, Matrix& x, double scale, std::span<const double> coefficients) const;
};

/// Two numbers from the original's residual at the center, by which a problem is known again.
using Fingerprint = std::array<double, 2>;
[[nodiscard]] Fingerprint fingerprint(const Operator& op, const Matrix& center);

}  // namespace operators

struct LowRankOperator::Contents {
  operators::Atoms atoms = {};
  operators::Region region = {};
  double decay = 0;
  /// Shepard: the coefficients at each node. Projected: the pseudo-inverse of the atoms' Gram
  /// matrix. Quadratic: B, with c as one more row.
  Matrix table = {};
  std::optional<double> weight_offset = {};  ///< For inverse-distance weights.
  bool nonexpansive = true;                  ///< The original is known or assumed to be.
  bool maps_solution = false;  ///< The original has a `solution`, which cannot be saved.
  operators::Fingerprint fingerprint = {};
  std::optional<Operator> original = {};
  ConvertReport report = {};
  std::vector<double> fitted_errors = {};   ///< At each node. These two are not saved.
  std::vector<double> checked_errors = {};  ///< At each of the other points.

  /// The residual's coefficients for the shepard form.
  [[nodiscard]] std::vector<double> interpolate(const operators::InnerProducts& inner_products,
                                                const operators::Region::Place& place) const;
  /// Those of the quadratic form, from the point's inner products with the atoms.
  [[nodiscard]] std::vector<double> slope(std::span<const double> measured) const;
  [[nodiscard]] Matrix step(const Matrix& point) const;
};

namespace operators {

[[nodiscard]] LowRankOperator::Contents operator_from_file(io::TensorFile file,
                                                           const std::string& source);
/// Refuses an `original` that it was not converted from.
[[nodiscard]] LowRankOperator open_operator(io::TensorFile file, const std::string& source,
                                            std::optional<Operator> original);
[[nodiscard]] io::TensorFile to_file(const LowRankOperator::Contents& op);

}  // namespace operators
}  // namespace rankstream
