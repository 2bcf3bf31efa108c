#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <utility>

#include "fit/net_families.h"
#include "linalg/factorize.h"
#include "nets/optim/signs.h"

namespace rankstream::fitting {
namespace {

// L-BFGS along a path of falling penalties. It starts from the curvature that the loss has at the
// best constant, so a few passes solve each round. Weights are outputs x (features and the bias).
class GlmLearner final : public Learner {
 public:
  GlmLearner(const FitData& data, const NetSettings& candidate, std::size_t fold)
      : data_(data),
        settings_(candidate),
        source_(data.supply(fold), candidate.encoding),
        rows_(data.folds.all[fold].training),
        targets_(data.targets.subset(rows_)),
        width_(source_.features()),
        block_(source_.open(source_.block_rows())),
        hessian_{width_ + 1, width_ + 1},
        now_{{data.outputs(), width_ + 1}} {
    const FoldTargets& own = data.fold_targets[fold];
    const auto outputs = static_cast<double>(data.outputs());
    double curvature = 0;
    for (std::size_t k = 0; k < data.outputs(); ++k) {
      now_.weights(k, width_) = own.prior[k];
      curvature += data.has_numbers() ? 1 / data.objective().variance(1)
                                      : data.objective().variance(own.means[k]) + 1e-4;
    }
    estimate_hessian(curvature / (targets_.labels.empty() ? outputs : outputs - 1));
    evaluate(now_);
    if (!data.model.spec.directions.empty())
      signs_.emplace(data.model.encoder, source_.layout(), data.model.spec.target,
                     optim::UnitSigns());
  }

  PredictorPointer advance(std::size_t round, const std::function<bool()>& go_on) override {
    penalty_ = hessian_(width_, width_) * std::pow(0.4, static_cast<double>(round));
    while (true) {
      Matrix penalised = hessian_;
      for (std::size_t j = 0; j < width_; ++j) penalised(j, j) += penalty_of(j);
      const linalg::PositiveSolver solver(penalised, 1e-7);
      constexpr int most_steps = 8;
      for (int step = 0; step < most_steps && improve(solver); ++step) {
        if (!go_on()) return {};
      }
      model::Parameters weights{{as_layer(now_.weights)}};
      if (!signs_ || !pin_wrong_signs(weights)) return settings_.member(std::move(weights));
    }
  }

 private:
  // The loss and its gradient are without the penalty.
  struct Point {
    Matrix weights;
    Matrix gradient = {};
    double loss = 0;
  };
  struct Change {
    Matrix weights;
    Matrix gradient;
  };

  [[nodiscard]] double penalty_of(std::size_t feature) const {
    return pinned_[feature] ? penalty_ + 1e3 * hessian_(feature, feature) : penalty_;
  }

  // Sets such weights to 0, where they are held from then on. Returns whether there are new ones.
  bool pin_wrong_signs(model::Parameters& weights) {
    signs_->project(weights);
    bool fresh = false;
    for (std::size_t j = 0; j < width_; ++j) {
      if (pinned_[j] || weights.weights(0)(j, 0) == static_cast<float>(now_.weights(0, j)))
        continue;
      fresh = pinned_[j] = true;
    }
    return fresh;
  }

  void estimate_hessian(double curvature) {
    RowList sample(std::min(rows_.size(), 500 + 5 * width_));
    for (std::size_t i = 0; i < sample.size(); ++i)
      sample[i] = rows_[i * rows_.size() / sample.size()];
    FloatMatrix identity(width_, width_);
    for (std::size_t j = 0; j < width_; ++j) identity(j, j) = 1;
    FloatMatrix features(source_.block_rows(), width_);
    in_blocks({0, sample.size(), sample.data()}, features.rows(), [&](Rows some) {
      block_->load(some);
      block_->multiply(identity, features.view().row_range(0, some.count), {});
      Matrix rooted{some.count, width_ + 1};
      for (std::size_t i = 0; i < some.count; ++i) {
        const double root = rooted(i, width_) = std::sqrt(data_.targets.weight(some[i]) + 1e-6);
        for (std::size_t j = 0; j < width_; ++j) rooted(i, j) = root * features(i, j);
      }
      linalg::add_gram(
          rooted, hessian_,
          curvature * static_cast<double>(rows_.size()) / static_cast<double>(sample.size()));
    });
  }

  [[nodiscard]] FloatMatrix as_layer(const Matrix& weights) const {
    FloatMatrix layer(width_ + 1, weights.rows);
    for (std::size_t k = 0; k < weights.rows; ++k) {
      for (std::size_t j = 0; j <= width_; ++j)
        layer((j + 1) % (width_ + 1), k) = static_cast<float>(weights(k, j));
    }
    return layer;
  }

  void evaluate(Point& point) {
    const std::size_t outputs = data_.outputs();
    const FloatMatrix layer = as_layer(point.weights);
    FloatMatrix scores(source_.block_rows(), outputs);
    FloatMatrix product(width_, outputs);
    point.gradient = {outputs, width_ + 1};
    std::size_t first = 0;
    in_blocks({0, rows_.size(), rows_.data()}, scores.rows(), [&](Rows some) {
      const View own = scores.view().row_range(0, some.count);
      block_->load(some);
      block_->multiply(layer.view().row_range(1, width_), own, {.bias = layer.view().row(0)});
      point.loss += data_.objective().gradient(own, targets_.block(first, some.count));
      block_->multiply_transposed(own, product, first > 0);
      for (std::size_t i = 0; i < some.count; ++i) {
        for (std::size_t k = 0; k < outputs; ++k) point.gradient(k, width_) += own(i, k);
      }
      first += some.count;
    });
    for (std::size_t k = 0; k < outputs; ++k) {
      for (std::size_t j = 0; j < width_; ++j) point.gradient(k, j) = product(j, k);
    }
  }

  [[nodiscard]] Matrix with_penalty(Matrix gradient, const Matrix& weights) const {
    for (std::size_t k = 0; k < weights.rows; ++k) {
      for (std::size_t j = 0; j < width_; ++j) gradient(k, j) += penalty_of(j) * weights(k, j);
    }
    return gradient;
  }

  [[nodiscard]] double total(const Point& point) const {
    const Matrix shrinking = with_penalty({data_.outputs(), width_ + 1}, point.weights);
    return point.loss + linalg::inner(shrinking.values, point.weights.values) / 2;
  }

  // The inverse of the estimated curvature times a gradient, by the two-loop recursion.
  [[nodiscard]] Matrix newton_step(Matrix way, const linalg::PositiveSolver& solver) const {
    std::vector<Matrix> bends;
    bends.reserve(changes_.size());
    std::vector<double> parts(changes_.size());
    for (const Change& change : changes_)
      bends.push_back(with_penalty(change.gradient, change.weights));
    const auto along = [&](std::size_t m, const Matrix& one) {
      return linalg::inner(one.values, way.values) /
             linalg::inner(changes_[m].weights.values, bends[m].values);
    };
    for (std::size_t m = parts.size(); m-- > 0;) {
      parts[m] = along(m, changes_[m].weights);
      linalg::mix(1, way.values, -parts[m], bends[m].values);
    }
    solver.solve(way.values.data(), way.rows);
    if (!changes_.empty()) {
      Matrix solved = bends.back();
      solver.solve(solved.values.data(), solved.rows);
      const double scale = linalg::inner(changes_.back().weights.values, bends.back().values) /
                           linalg::inner(solved.values, bends.back().values);
      for (double& value : way.values) value *= scale;
    }
    for (std::size_t m = 0; m < parts.size(); ++m)
      linalg::mix(1, way.values, parts[m] - along(m, bends[m]), changes_[m].weights.values);
    return way;
  }

  // Takes a step, unless it would gain next to nothing.
  bool improve(const linalg::PositiveSolver& solver) {
    const Matrix gradient = with_penalty(now_.gradient, now_.weights);
    const Matrix way = newton_step(gradient, solver);
    const double before = total(now_);
    const double promised = linalg::inner(gradient.values, way.values);
    const double least = 1e-4 * std::min(std::abs(before), static_cast<double>(rows_.size()));
    double length = 1;
    for (int attempt = 0; attempt < 6 && length * promised > least; ++attempt, length /= 4) {
      Point next{now_.weights};
      linalg::mix(1, next.weights.values, -length, way.values);
      evaluate(next);
      if (!(total(next) < before)) continue;
      Change change{linalg::difference(next.weights, now_.weights),
                    linalg::difference(next.gradient, now_.gradient)};
      if (linalg::inner(change.weights.values, change.gradient.values) > 0)
        changes_.push_back(std::move(change));
      if (changes_.size() > most_changes) changes_.pop_front();
      now_ = std::move(next);
      return true;
    }
    return false;
  }

  static constexpr std::size_t most_changes = 10;

  const FitData& data_;
  const NetSettings& settings_;
  encode::EncodedSource source_;
  const RowList& rows_;
  objective::Targets targets_;
  std::size_t width_;
  std::unique_ptr<encode::RowBlock> block_;
  Matrix hessian_;
  Point now_;
  std::deque<Change> changes_;
  double penalty_ = 0;
  std::optional<optim::Signs> signs_;
  std::vector<bool> pinned_ = std::vector<bool>(width_);
};

}  // namespace

std::unique_ptr<Learner> glm_learner(const FitData& data, const NetSettings& candidate,
                                     std::size_t fold) {
  return std::make_unique<GlmLearner>(data, candidate, fold);
}

}  // namespace rankstream::fitting
