#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "core/require.h"
#include "linalg/dense.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/losses.h"

namespace rankstream {
namespace operators {
namespace {

using linalg::Block;

// The trainer's kernels are in single precision, too coarse for residuals that are to be compared.
class ReluNetwork {
 public:
  ReluNetwork(const Matrix& features, Matrix targets, std::size_t hidden, bool classify)
      : inputs_{features.rows, features.columns + 1},
        targets_(std::move(targets)),
        hidden_(hidden),
        classify_(classify) {
    for (std::size_t i = 0; i < features.rows; ++i) {
      *std::ranges::copy(linalg::row(features, i), &inputs_(i, 0)).out = 1;
    }
    outputs_ = classify ? count_classes() : targets_.columns;
  }

  [[nodiscard]] std::size_t rows() const { return hidden_ + 1; }
  [[nodiscard]] std::size_t columns() const { return inputs_.columns + outputs_; }

  // Returns the mean loss, and adds its gradient to `gradient` if that is given.
  double evaluate(const Matrix& x, Matrix* gradient) const {
    const Block first = Block(x).row_range(0, hidden_).column_range(0, inputs_.columns);
    const Block second = Block(x).column_range(inputs_.columns, outputs_);
    Matrix units{inputs_.rows, rows()};
    linalg::multiply(inputs_, first.t(), units.values.data(), units.columns);
    for (double& unit : units.values) unit = std::max(unit, 0.0);
    for (std::size_t i = 0; i < units.rows; ++i) units(i, hidden_) = 1;
    Matrix slopes = linalg::multiply(units, second);
    double loss = 0;
    for (std::size_t i = 0; i < slopes.rows; ++i) loss += take_loss(i, linalg::row(slopes, i));
    const double share = 1 / static_cast<double>(inputs_.rows);
    if (gradient == nullptr) return loss * share;

    linalg::multiply(Block(units).t(), slopes, &(*gradient)(0, inputs_.columns), columns(), share);
    Matrix below = linalg::multiply(slopes, second.t());
    for (std::size_t k = 0; k < below.values.size(); ++k)
      below.values[k] = units.values[k] > 0 ? below.values[k] : 0;
    linalg::multiply(Block(below).column_range(0, hidden_).t(), inputs_, gradient->values.data(),
                     columns(), share);
    return loss * share;
  }

 private:
  [[nodiscard]] std::size_t count_classes() const {
    require_shape(targets_, inputs_.rows, 1, "targets");
    constexpr double most = 10000;
    for (std::size_t i = 0; i < targets_.rows; ++i) {
      const double label = targets_(i, 0);
      if (label < 0 || label >= most || label != std::floor(label)) {
        refuse("targets, row {}: is {}, but a class must be a whole number from 0 to 9999.", i + 1,
               label);
      }
    }
    return static_cast<std::size_t>(std::ranges::max(targets_.values)) + 1;
  }

  // Turns a row's outputs into the derivatives of its loss.
  [[nodiscard]] double take_loss(std::size_t row, std::span<double> outputs) const {
    if (!classify_) {
      linalg::mix(1, outputs, -1, linalg::row(targets_, row));
      return linalg::inner(outputs, outputs) / 2;
    }
    double& own = outputs[static_cast<std::size_t>(targets_(row, 0))];
    const double peak = std::ranges::max(outputs);
    const double lead = peak - own;
    double sum = 0;
    for (double& output : outputs) sum += output = std::exp(output - peak);
    for (double& output : outputs) output /= sum;
    own -= 1;
    return lead + std::log(sum);
  }

  Matrix inputs_;  // With a column of ones for the biases.
  Matrix targets_;
  std::size_t hidden_;
  bool classify_;
  std::size_t outputs_ = 0;
};

}  // namespace

Matrix as_matrix(const model::Parameters& parameters) {
  const ConstView first = parameters.weights(0);
  const bool deep = parameters.layers.size() > 1;
  const std::size_t outputs = deep ? parameters.weights(1).columns : 0;
  Matrix matrix{first.columns + (deep ? 1 : 0), first.rows + 1 + outputs};
  for (std::size_t unit = 0; unit < first.columns; ++unit) {
    for (std::size_t j = 0; j < first.rows; ++j) matrix(unit, j) = first(j, unit);
    matrix(unit, first.rows) = parameters.bias(0)[unit];
  }
  for (std::size_t unit = 0; unit <= first.columns && deep; ++unit) {
    std::copy_n(unit < first.columns ? parameters.weights(1).row(unit) : parameters.bias(1),
                outputs, &matrix(unit, first.rows + 1));
  }
  return matrix;
}

}  // namespace operators

Term relu_network(const Matrix& features, Matrix targets, std::size_t hidden, double l2,
                  bool classify) {
  operators::require_same_rows(features, "features", targets, "targets");
  require_count(hidden, "hidden", 100000);
  const auto network = std::make_shared<const operators::ReluNetwork>(features, std::move(targets),
                                                                      hidden, classify);
  const auto gradient = [network](const Matrix& x) {
    Matrix sum{x.rows, x.columns};
    network->evaluate(x, &sum);
    return sum;
  };
  return operators::with_l2(
      {.name = "relu_network",
       .rows = network->rows(),
       .columns = network->columns(),
       .value = [network](const Matrix& x) { return network->evaluate(x, nullptr); },
       .gradient = gradient,
       .convex = false},
      l2);
}

Matrix relu_network_start(std::size_t inputs, std::size_t hidden, std::size_t outputs,
                          std::uint64_t seed) {
  const std::array widths{inputs, hidden, outputs};
  for (const std::size_t width : widths) require_count(width, "A layer's width", 1'000'000);
  return operators::as_matrix(model::random_parameters(widths, seed));
}

}  // namespace rankstream
