#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "rankstream/tensor.h"

namespace rankstream {

using MatrixMap = std::function<Matrix(const Matrix&)>;

/// A part f of an objective on matrices, with what is known of it.
struct Term {
  std::string name = "term";
  std::size_t rows = 0;  ///< Of its argument; 0 if any shape will do.
  std::size_t columns = 0;
  std::function<double(const Matrix&)> value = {};
  MatrixMap gradient = {};  ///< Empty if f is not smooth.
  /// Given a step s, the map from x to the y that minimises s f(y) + ||y - x||^2 / 2. May be empty.
  std::function<MatrixMap(double)> proximal = {};
  bool convex = true;
  std::optional<double> smoothness = {};  ///< The gradient's Lipschitz constant.
  double convexity = 0;                   ///< f less this times ||x||^2 / 2 is still convex.
  double l2 = 0;                          ///< f includes this times ||x||^2 / 2.
};

// Each loss takes `l2`, which makes least squares ridge regression.

/// ||features x - targets||^2 / 2, over the number of rows.
[[nodiscard]] Term least_squares(Matrix features, Matrix targets, double l2 = 0);
/// The mean over rows of the logistic loss, summed over the columns of labels: 1, and 0 or -1.
[[nodiscard]] Term logistic(Matrix features, Matrix labels, double l2 = 0);
/// Half the squared distance from `observed`, over its entries that are not NaN.
[[nodiscard]] Term masked_entries(Matrix observed, double l2 = 0);
/// Half the sum over k of (left_k' x right_k - targets_k)^2, for rows k of the three.
[[nodiscard]] Term bilinear(Matrix left, Matrix right, Matrix targets, double l2 = 0);

/// The mean loss of a ReLU network with one hidden layer, which is not convex. Its matrix has a row
/// [W1 | b1 | W2'] for each hidden unit, and b2 at the end of one more row. With `classify`, the
/// targets are one column of classes from 0 and the loss is cross-entropy, else half the square.
[[nodiscard]] Term relu_network(const Matrix& features, Matrix targets, std::size_t hidden,
                                double l2 = 0, bool classify = false);
/// The weights that `train` starts from with this seed, as such a matrix.
[[nodiscard]] Matrix relu_network_start(std::size_t inputs, std::size_t hidden, std::size_t outputs,
                                        std::uint64_t seed = 0);

[[nodiscard]] Term l1_norm(double weight);
[[nodiscard]] Term nuclear_norm(double weight);
/// Every entry lies from `lower` to `upper`, which may be infinite.
[[nodiscard]] Term box_constraint(double lower, double upper);
/// The Frobenius norm is at most `radius`.
[[nodiscard]] Term ball_constraint(double radius);

/// A map T on matrices, whose residual is r(x) = x - T(x). Any callable can be its `step`.
struct Operator {
  MatrixMap step = {};
  std::size_t rows = 0;  ///< 0 if any shape will do.
  std::size_t columns = 0;
  /// T = (1 - alpha) I + alpha S for some nonexpansive S. Unset if that is not known.
  std::optional<double> alpha = {};
  std::optional<double> contraction = {};  ///< A Lipschitz constant of T below 1.
  bool convex = true;  ///< False if it comes from a term that is known not to be.
  double decay = 0;    ///< The part of r that is this times x: the step times the L2 weight.
  std::function<double(const Matrix&)> objective = {};
  MatrixMap solution = {};  ///< From a fixed point to the minimiser; empty if they are the same.

  /// Calls `step`, and checks the shapes that go in and come out.
  [[nodiscard]] Matrix operator()(const Matrix& point) const;
};

// An unset step is 1 over the smoothness. A gradient step must be below 2 over it.

[[nodiscard]] Operator gradient_step(const Term& loss, std::optional<double> step = {});
/// For a constraint, the projection on it.
[[nodiscard]] Operator proximal_step(const Term& term, double step = 1);
[[nodiscard]] Operator forward_backward(const Term& loss, const Term& penalty,
                                        std::optional<double> step = {});
[[nodiscard]] Operator douglas_rachford(const Term& first, const Term& second,
                                        std::optional<double> step = {});
/// `first`, and then `second`.
[[nodiscard]] Operator compose(const Operator& first, const Operator& second);

}  // namespace rankstream
