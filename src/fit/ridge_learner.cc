#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fit/net_families.h"
#include "linalg/factorize.h"

namespace rankstream::fitting {
namespace {

class RidgeLearner final : public Learner {
 public:
  RidgeLearner(const FitData& data, const NetSettings& candidate, std::size_t fold)
      : data_(data),
        settings_(candidate),
        source_(data.supply(fold), candidate.encoding),
        rows_(data.folds.all[fold].training),
        means_(data.fold_targets[fold].means),
        width_(source_.features()),
        sums_(width_, width_ + data.outputs() + 1) {}

  PredictorPointer advance(std::size_t round, const std::function<bool()>& go_on) override {
    if (round == 0 && !add_up(go_on)) return {};
    // From a penalty that halves a typical weight down to the rounding of the sums.
    const double penalty = weight_ * std::pow(0.4, static_cast<double>(round));
    const std::size_t ones = sums_.columns - 1;
    Matrix gram{width_, width_};
    Matrix solutions{means_.size(), width_};
    for (std::size_t i = 0; i < width_; ++i) {
      for (std::size_t j = 0; j < width_; ++j)
        gram(i, j) = (sums_(i, j) + sums_(j, i)) / 2 - sums_(i, ones) * sums_(j, ones) / weight_;
      gram(i, i) += penalty;
      for (std::size_t k = 0; k < means_.size(); ++k) solutions(k, i) = sums_(i, width_ + k);
    }
    linalg::PositiveSolver(gram).solve(solutions.values.data(), solutions.rows);
    model::Parameters weights{{FloatMatrix(width_ + 1, means_.size())}};
    for (std::size_t k = 0; k < means_.size(); ++k) {
      double bias = means_[k];
      for (std::size_t i = 0; i < width_; ++i) {
        weights.weights(0)(i, k) = static_cast<float>(solutions(k, i));
        bias -= solutions(k, i) * sums_(i, ones) / weight_;
      }
      weights.bias(0)[k] = static_cast<float>(bias);
    }
    return settings_.member(std::move(weights));
  }

 private:
  // X' [X, y - mean, 1], with the rows' weights. A block adds up in floats, and the blocks in
  // doubles.
  bool add_up(const std::function<bool()>& go_on) {
    const std::size_t capacity = source_.block_rows();
    const auto block = source_.open(capacity);
    FloatMatrix identity(width_, sums_.columns);
    for (std::size_t j = 0; j < width_; ++j) identity(j, j) = 1;
    FloatMatrix right(capacity, sums_.columns);
    FloatMatrix product(width_, sums_.columns);
    bool going = true;
    in_blocks({0, rows_.size(), rows_.data()}, capacity, [&](Rows some) {
      going = going && go_on();
      if (!going) return;
      const View own = right.view().row_range(0, some.count);
      block->load(some);
      block->multiply(identity, own, {});
      for (std::size_t i = 0; i < some.count; ++i) {
        const float weight = data_.targets.weights.empty() ? 1 : data_.targets.weights[some[i]];
        for (std::size_t k = 0; k < means_.size(); ++k)
          own(i, width_ + k) = data_.targets.values(some[i], k) - static_cast<float>(means_[k]);
        own(i, own.columns - 1) = 1;
        if (weight != 1) blend(weight, own.row_range(i, 1), 0, own.row_range(i, 1));
        weight_ += weight;
      }
      block->multiply_transposed(own, product, false);
      for (std::size_t i = 0; i < width_; ++i)
        std::transform(&sums_(i, 0), &sums_(i, 0) + sums_.columns, product.view().row(i),
                       &sums_(i, 0), std::plus());
    });
    return going;
  }

  const FitData& data_;
  const NetSettings& settings_;
  encode::EncodedSource source_;
  const RowList& rows_;
  const std::vector<double>& means_;
  std::size_t width_;
  Matrix sums_;
  double weight_ = 1e-30;
};

}  // namespace

std::unique_ptr<Learner> ridge_learner(const FitData& data, const NetSettings& candidate,
                                       std::size_t fold) {
  return std::make_unique<RidgeLearner>(data, candidate, fold);
}

}  // namespace rankstream::fitting
