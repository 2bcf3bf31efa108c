#include "fit/blend.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rankstream::fitting {
namespace {

// The precision of the prior on each weight's distance from their mean, in units of log loss.
constexpr double pull = 50;
// Rows that are all answered correctly would ask for any total.
constexpr double greatest_total = 2.5;

}  // namespace

double Blend::total() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

double Blend::share(std::size_t candidate) const {
  return candidate < weights.size() && weights[candidate] > 0 ? weights[candidate] / total() : 0;
}

void Blend::share_with(Communicator& processes) {
  processes.broadcast(std::as_writable_bytes(std::span(weights)));
  shift = processes.from_root(shift);
}

// As in Platt's scaling, the labels count as if one of them were mistaken. So a few rows that
// happen to be separable give no certainty.
Blender::Blender(const FitData& data, std::vector<const FoldScores*> scores, ThreadPool& pool)
    : data_(data),
      scores_(std::move(scores)),
      pool_(pool),
      shifts_(data.has_numbers() && !data.objective().is_quadratic() && data.outputs() == 1 &&
              (!data.folds.in_time_order || data.objective().link() != Activation::exp)) {
  double rows = 0;
  for (const Fold& fold : data.folds.all) rows += static_cast<double>(fold.held_out.size());
  doubt_ = 1 / (rows + 2);
}

std::vector<float> Blender::scores(const Blend& blend, std::size_t fold) const {
  const std::vector<double>& prior = data_.fold_targets[fold].prior;
  std::vector<float> all(data_.folds.all[fold].held_out.size() * prior.size());
  const double rest = 1 - blend.total();
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = static_cast<float>(rest * prior[i % prior.size()] + blend.shift);
  for (std::size_t c = 0; c < blend.weights.size(); ++c) {
    for (std::size_t i = 0; i < all.size() && blend.weights[c] > 0; ++i)
      all[i] += static_cast<float>(blend.weights[c]) * (*scores_[c])[fold][i];
  }
  return all;
}

FoldScores Blender::scores(const Blend& blend) const {
  FoldScores all;
  for (std::size_t fold = 0; fold < data_.folds.judged; ++fold) all.push_back(scores(blend, fold));
  return all;
}

// Writes outputs x rows: the targets, and each member's way from the prior. The scores of classes
// count from the true one's, where the diagonal of a softmax's curvature is nearly all of it.
void Blender::lay_out(std::size_t fold, Range rows, View targets,
                      std::span<FloatMatrix> ways) const {
  const FoldTargets& own = data_.fold_targets[fold];
  const std::size_t outputs = targets.rows;
  const bool classes = !own.held_out.labels.empty();
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t label = classes ? own.held_out.labels[rows.first + i] : 0;
    for (std::size_t k = 0; k < outputs; ++k)
      targets(k, i) =
          classes ? static_cast<float>(std::lerp(k == label ? 1.0 : 0.0, own.means[k], 2 * doubt_))
                  : own.held_out.values(rows.first + i, k);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const float* scores = &(*scores_[members_[m]])[fold][(rows.first + i) * outputs];
      const double origin = classes ? scores[label] - own.prior[label] : 0;
      for (std::size_t k = 0; k < outputs; ++k)
        ways[m](k, i) = static_cast<float>(scores[k] - own.prior[k] - origin);
    }
  }
}

Blender::Slopes Blender::slopes_of(const Blend& blend, std::size_t fold) const {
  const std::size_t count = members_.size() + (shifts_ ? 1 : 0);
  const std::size_t outputs = data_.outputs();
  const FoldTargets& own = data_.fold_targets[fold];
  const std::size_t at_once = round_up(std::max<std::size_t>(1024 / outputs, 1), vector_floats);
  std::vector<FloatMatrix> ways(count + 4, FloatMatrix(outputs, at_once));
  const View targets = ways[count];
  const View scores = ways[count + 1];
  const kernels::Derivatives found{ways[count + 2], ways[count + 3]};
  if (shifts_) fill(ways[count - 1], 1);
  std::vector<float> weights(at_once);
  Slopes slopes{std::vector<double>(count), std::vector<double>(count * count)};
  in_blocks({0, data_.folds.all[fold].held_out.size()}, at_once, [&](Rows rows) {
    lay_out(fold, {rows.first, rows.count}, targets, ways);
    std::ranges::fill(weights, 0);
    for (std::size_t i = 0; i < rows.count; ++i)
      weights[i] = own.held_out.weights.empty() ? 1 : own.held_out.weights[rows.first + i];
    for (std::size_t k = 0; k < outputs; ++k)
      fill(scores.row_range(k, 1), static_cast<float>(own.prior[k] + blend.shift));
    for (std::size_t m = 0; m < members_.size(); ++m)
      rankstream::blend(1, scores, static_cast<float>(blend.weights[members_[m]]), ways[m]);
    data_.objective().differentiate(scores, targets, weights.data(), found);
    for (std::size_t k = 0; k < outputs && data_.has_numbers(); ++k) {
      for (std::size_t i = 0; i < rows.count; ++i) {
        slopes.squares += found.gradients(k, i) * found.gradients(k, i);
        slopes.count += found.curvatures(k, i);
      }
    }
    for (std::size_t m = 0; m < count; ++m) {
      slopes.gradient[m] += dot(found.gradients, ways[m]);
      for (std::size_t k = 0; k < outputs; ++k)
        std::transform(found.curvatures.row(k), found.curvatures.row(k) + at_once,
                       ways[m].view().row(k), scores.row(k), std::multiplies());
      for (std::size_t n = 0; n <= m; ++n)
        slopes.hessian[n * count + m] = slopes.hessian[m * count + n] += dot(scores, ways[n]);
    }
  });
  return slopes;
}

void Blender::measure(const Blend& blend) {
  slopes_.resize(data_.folds.judged);
  pool_.run(slopes_.size(), [&](std::size_t fold) { slopes_[fold] = slopes_of(blend, fold); });
}

// The losses of numbers count in units of their own dispersion, as a likelihood has them.
Blender::Slopes Blender::penalised(const Blend& blend, std::size_t left_out) const {
  const std::size_t count = members_.size();
  const std::size_t size = slopes_[0].gradient.size();
  Slopes all{std::vector<double>(size), std::vector<double>(size * size)};
  for (std::size_t fold = 0; fold < slopes_.size(); ++fold) {
    if (fold == left_out) continue;
    const Slopes& own = slopes_[fold];
    std::ranges::transform(all.gradient, own.gradient, all.gradient.begin(), std::plus());
    std::ranges::transform(all.hessian, own.hessian, all.hessian.begin(), std::plus());
    all.squares += own.squares;
    all.count += own.count;
  }
  const double strength = pull * (all.count > 0 ? all.squares / all.count + 1e-12 : 1);
  const double each = 1 / static_cast<double>(count);
  for (std::size_t m = 0; m < count; ++m) {
    all.gradient[m] += strength * (blend.weights[members_[m]] - each * blend.total());
    for (std::size_t n = 0; n < count; ++n)
      all.hessian[m * size + n] += strength * ((m == n ? 1 + 1e-6 : 0) - each);
  }
  return all;
}

// The least of the quadratic model, by one weight at a time and by trades between two.
Blend Blender::step(const Blend& blend, const Slopes& slopes) const {
  const std::size_t count = members_.size();
  const auto bend = [&](std::size_t m, std::size_t n) {
    return slopes.hessian[m * slopes.gradient.size() + n];
  };
  Blend next = blend;
  std::vector<double> gradient = slopes.gradient;
  const auto move = [&](std::size_t m, double by) {
    (m < count ? next.weights[members_[m]] : next.shift) += by;
    for (std::size_t n = 0; n < gradient.size(); ++n) gradient[n] += by * bend(m, n);
    return std::abs(by);
  };
  double moved = 1;
  for (int sweep = 0; sweep < 200 && moved > 1e-7; ++sweep) {
    moved = shifts_ ? move(count, -gradient[count] / (bend(count, count) + 1e-30)) : 0;
    for (std::size_t m = 0; m < count; ++m) {
      const double& own = next.weights[members_[m]];
      moved += move(
          m, std::max(std::min(-gradient[m] / bend(m, m), greatest_total - next.total()), -own));
      for (std::size_t n = 0; n < m; ++n) {
        const double trade =
            (gradient[n] - gradient[m]) / (bend(m, m) + bend(n, n) - 2 * bend(m, n));
        const double by = std::clamp(trade, -own, next.weights[members_[n]]);
        moved += move(m, by) + move(n, -by);
      }
    }
  }
  return next;
}

// A step is halved while the loss at its end rises about as steeply as it fell at its start.
Blend Blender::solve(std::vector<bool> allowed, Blend start, std::size_t most_steps) {
  members_.clear();
  Blend blend{std::vector<double>(scores_.size()), start.shift};
  for (std::size_t c = 0; c < allowed.size(); ++c) {
    if (allowed[c] && scores_[c] != nullptr) members_.push_back(c);
  }
  for (const std::size_t c : members_)
    blend.weights[c] =
        start.weights.empty() ? 0.8 / static_cast<double>(members_.size()) : start.weights[c];
  measure(blend);
  Slopes slopes = penalised(blend, absent);
  Blend next = step(blend, slopes);
  for (std::size_t taken = 1; taken < most_steps; ++taken) {
    const auto along = [&](const Slopes& at) {
      double sum = shifts_ ? at.gradient.back() * (next.shift - blend.shift) : 0;
      for (std::size_t m = 0; m < members_.size(); ++m)
        sum += at.gradient[m] * (next.weights[members_[m]] - blend.weights[members_[m]]);
      return sum;
    };
    double length = std::abs(next.shift - blend.shift);
    for (const std::size_t c : members_) length += std::abs(next.weights[c] - blend.weights[c]);
    if (length < 0.005) break;
    measure(next);
    Slopes there = penalised(next, absent);
    if (!(along(there) <= -0.8 * along(slopes))) {
      next.shift = (next.shift + blend.shift) / 2;
      for (const std::size_t c : members_)
        next.weights[c] = (next.weights[c] + blend.weights[c]) / 2;
      continue;
    }
    slopes = std::move(there);
    blend = std::exchange(next, step(next, slopes));
  }
  return next;
}

Blend Blender::choose(std::vector<bool> allowed) {
  constexpr double least_share = 0.03;

  Blend blend = solve(allowed);
  if (blend.total() == 0) {
    blend.weights[members_[0]] = 1e-9;  // A model has a member, even if the constant is best.
    return blend;
  }
  const double floor = std::min(least_share, 0.5 / static_cast<double>(allowed.size()));
  for (std::size_t c = 0; c < allowed.size(); ++c) allowed[c] = blend.share(c) >= floor;
  return std::ranges::count(allowed, true) == std::ssize(members_) ? blend : solve(allowed, blend);
}

// Poisson's loss keeps the total by itself, and the others nearly do. In time order the folds lag
// behind any drift, which the saved members have caught up with.
void Blender::balance(Blend& blend, std::size_t left_out) const {
  if (data_.objective().link() != Activation::exp || !shifts_) return;
  double observed = 0;
  double answered = 0;
  const std::size_t outputs = data_.outputs();
  const spec::Target& target = data_.model.spec.target;
  for (std::size_t fold = 0; fold < data_.folds.judged; ++fold) {
    if (fold == left_out) continue;
    const std::vector<float> own = scores(blend, fold);
    for (std::size_t i = 0; i < own.size() / outputs; ++i) {
      data_.fold_targets[fold].held_out.for_each(
          i, outputs, [&](std::size_t k, double y, double w) {
            observed += w * y;
            answered += w * std::min(std::exp(double{own[i * outputs + k]}),
                                     target.limits[k].highest * target.factor[k]);
          });
    }
  }
  if (observed > 0 && answered > 0) blend.shift += std::log(observed / answered);
}

// It is one Newton step, in which the candidates that were left out take part again. Under exp,
// one step says nothing of those.
std::vector<Blend> Blender::without_each_fold(const Blend& blend) {
  members_.clear();
  for (std::size_t c = 0; c < scores_.size(); ++c) {
    if (scores_[c] != nullptr &&
        (data_.objective().link() != Activation::exp || blend.share(c) > 0))
      members_.push_back(c);
  }
  measure(blend);
  std::vector<Blend> blends;
  blends.reserve(slopes_.size());
  for (std::size_t fold = 0; fold < slopes_.size(); ++fold)
    balance(blends.emplace_back(step(blend, penalised(blend, fold))), fold);
  return blends;
}

}  // namespace rankstream::fitting
