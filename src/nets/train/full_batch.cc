#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/text.h"
#include "linalg/subspace.h"
#include "nets/stream/basis.h"
#include "nets/stream/rounding_check.h"
#include "nets/train/descent.h"
#include "nets/train/divergence.h"
#include "nets/train/scheme.h"

namespace rankstream::training {
namespace {

using model::Parameters;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Within a window the first layer is s W0 + V A. A starts at zero and is trained; s is what L2
// decay leaves of W0. The remainder S, the data's gradient outside V, is applied in two kicks, one
// at each end, or not at all if it is dropped.
class FullBatch final : public Scheme {
 public:
  FullBatch(const TrainContext& context, const Strategy& strategy, State& state)
      : Scheme(context, strategy, state),
        policy_(strategy.windows),
        window_(state.windows),
        exact_(context, context.data.examples(), state.dense, context.total_rows) {
    if (state.is_new()) begin();
  }

  void step(const BatchSchedule& /*batches*/, StepTotals& /*totals*/) override {
    if (counters_.step >= window_.dense_until && window_.done == 0) open_window();
    if (counters_.step < window_.dense_until) {
      exact_step();
    } else {
      streamed_step();
    }
  }

  void finish() override {
    if (rank() || context_.settings.auto_precision ||
        context_.settings.precision == StepPrecision::float32)
      return;
    const double size = step_norm(here(), state_.dense);
    const double rounding = stream::rounding_norm(
        context_, {state_.dense, rounded_examples(), context_.data.examples()});
    ++counters_.checks;
    counters_.error = counters_.rounding = rounding == 0 ? 0 : rounding / size;
    counters_.worst_error = std::max(counters_.worst_error, counters_.error);
  }

  [[nodiscard]] std::size_t provisional_steps() const override { return window_.done; }

  [[nodiscard]] Parameters weights() const override { return state_.dense; }

  [[nodiscard]] double loss(const ScoreListener& listener) override {
    return here_ ? here_->loss
                 : total_loss(context_, context_.data.examples(), state_.dense, listener) / rows();
  }

  [[nodiscard]] std::optional<std::size_t> rank() const override {
    if (counters_.step <= window_.dense_until) return std::nullopt;
    return state_.basis.columns();
  }

 private:
  // The exact mean loss and the first layer's gradient, without the L2 term.
  struct Measurement {
    double loss = 0;
    FloatMatrix gradient;
  };

  [[nodiscard]] double rows() const { return static_cast<double>(context_.total_rows); }
  [[nodiscard]] bool carries() const { return context_.settings.remainder == Remainder::carry; }

  [[nodiscard]] double decay(std::size_t steps) const {
    return std::pow(1 - context_.settings.learning_rate * context_.settings.l2,
                    static_cast<double>(steps));
  }

  // The first kick decays with W0 and the second does not. Together they equal the window's steps
  // exactly if S stays the same.
  [[nodiscard]] float kick() const {
    const double left = decay(window_.length);
    const double steps =
        left == 1 ? static_cast<double>(window_.length) : (1 - left) / (1 - decay(1));
    return static_cast<float>(-context_.settings.learning_rate * steps / (1 + left));
  }

  void begin() {
    const std::size_t rank = context_.settings.tolerance ? policy_.first_rank(context_) : 0;
    if (rank > 0) {
      if (carries()) change_basis(leading_basis(context_, rank, policy_.basis_passes));
      return;
    }
    window_.dense_until = context_.steps();
    if (!context_.settings.tolerance) return;
    counters_.note =
        fmt::format("Trained dense: streaming would save too little on {} over {}.",
                    counted(context_.features(), "feature"), counted(context_.steps(), "step"));
  }

  void change_basis(FloatMatrix basis) {
    state_.basis = std::move(basis);
    streamed_.reset();
    projection_.follow({});
  }

  [[nodiscard]] kernels::Update update() const {
    return strategy_.rule->complete({.gradient_scale = static_cast<float>(1 / rows()),
                                     .l2 = static_cast<float>(context_.settings.l2)},
                                    counters_.step, context_.settings.learning_rate);
  }

  [[nodiscard]] backprop::Examples rounded_examples() const {
    return {&context_.source(), context_.data.targets, {}, context_.settings.precision};
  }

  [[nodiscard]] backprop::Examples streamed_examples(StepPrecision precision) const {
    return {&projection_.source(), context_.data.targets, offsets_, precision};
  }

  // Dense steps are in float32, unless another precision was asked for by name.
  void exact_step() {
    const bool rounded =
        context_.settings.precision != StepPrecision::float32 && !context_.settings.auto_precision;
    if (rounded && !rounded_)
      rounded_.emplace(context_, rounded_examples(), state_.dense, context_.total_rows);
    Descent& descent = rounded ? *rounded_ : exact_;
    count_step(context_, counters_,
               descent.differentiate(state_.dense, context_.source().all()) / rows());
    descent.update(update(), 0, state_.dense, state_);
    here_.reset();
    counters_.error = counters_.rounding = counters_.gain = 0;
    if (counters_.note.empty() && context_.settings.tolerance) {
      counters_.note = fmt::format(
          "Took dense steps from step {}, wherever windows could not both meet the tolerance and "
          "save work.",
          counters_.step);
    }
  }

  Measurement measure(const Parameters& parameters) {
    Measurement found{exact_.differentiate(parameters, context_.source().all()) / rows(),
                      FloatMatrix(context_.features(), parameters.weights(0).columns)};
    blend(0, found.gradient, static_cast<float>(1 / rows()), exact_.gradient().weights(0));
    return found;
  }

  const Measurement& here() {
    if (!here_) here_ = measure(state_.dense);
    if (has_exploded(context_, counters_, here_->loss + 0 * norm(here_->gradient))) {
      diverged(context_, counters_, counters_.step + 1, here_->loss + 0 * norm(here_->gradient));
    }
    return *here_;
  }

  [[nodiscard]] double step_norm(const Measurement& at, const Parameters& parameters) const {
    FloatMatrix total = at.gradient;
    blend(1, total, static_cast<float>(context_.settings.l2), parameters.weights(0));
    return norm(total);
  }

  void open_window() {
    if (window_.first_norm == 0) window_.first_norm = step_norm(here(), state_.dense);
    if (!carries() && !follow_gradient()) return;
    policy_.plan(context_, window_, counters_.step);
    state_.reduced = state_.dense.with_first(
        FloatMatrix(state_.basis.columns(), state_.dense.weights(0).columns));
    base_ = {};
  }

  // Takes the basis from the gradient. Half the tolerance is left for its drift during the window.
  bool follow_gradient() {
    const FloatMatrix& gradient = here().gradient;
    linalg::Directions found = linalg::leading_directions(
        gradient, context_.settings.rank.value_or(std::min(gradient.rows(), gradient.columns())));
    const std::size_t rank = context_.settings.rank.value_or(context_.processes.most(
        std::max<std::size_t>(linalg::rank_for(found.values, context_.tolerance() / 2), 1)));
    if (!context_.settings.rank && !policy_.pays(context_, rank)) {
      window_.debt += 2;  // The gradient and its SVD, in dense steps.
      policy_.pause(context_, window_, counters_.step);
      return false;
    }
    change_basis(
        context_.processes.from_root(FloatMatrix(found.vectors.view().column_range(0, rank))));
    return true;
  }

  void build_caches() {
    remainder_ = here().gradient;
    stream::split_off(state_.basis, remainder_);
    base_ = FloatMatrix(state_.dense.weights(0));
    if (carries()) blend(1, base_, kick(), remainder_);
    if (offsets_.empty())
      offsets_ = FloatMatrix::for_overwrite(context_.source().rows(), base_.columns());
    project_rows(context_, base_, offsets_);
    if (streamed_) return;
    projection_.follow(state_.basis);
    streamed_.emplace(context_, streamed_examples(step_precision(context_, counters_)),
                      state_.reduced, context_.total_rows);
  }

  void streamed_step() {
    if (base_.empty()) build_caches();
    const double loss = streamed_->differentiate(state_.reduced, context_.source().all(),
                                                 static_cast<float>(decay(window_.done))) /
                        rows();
    // The window may be at fault and not the rate. Exact steps will tell.
    if (!has_fixed_windows(context_) && has_exploded(context_, counters_, loss)) {
      settle(infinity, false);
      return;
    }
    count_step(context_, counters_, loss);
    streamed_->update(update(), 0, state_.reduced, state_);
    if (++window_.done == window_.length) close_window();
  }

  [[nodiscard]] double objective(const Measurement& at, const Parameters& parameters) const {
    return at.loss + context_.settings.l2 / 2 * parameters.squared_norm();
  }

  // The share of the objective that the window gave away: what the missed half of the remainder's
  // change would gain at the slope that is left, and any rise.
  [[nodiscard]] double forgone(const Measurement& there, const Parameters& reached,
                               ConstView missed) {
    const double now = objective(there, reached);
    const double gain = std::max(-kick() * dot(there.gradient, missed), 0.0);
    const double rise = std::max(now - objective(here(), state_.dense), 0.0);
    return context_.processes.from_root(now > 0 ? (gain + rise) / now : 0);
  }

  [[nodiscard]] double rounding_norm() const {
    if (step_precision(context_, counters_) == StepPrecision::float32) return 0;
    return stream::rounding_norm(
        context_,
        {state_.reduced, streamed_examples(context_.settings.precision),
         streamed_examples(StepPrecision::float32), static_cast<float>(decay(window_.length))});
  }

  void close_window() {
    FloatMatrix first = base_;
    blend(static_cast<float>(decay(window_.length)), first, carries() ? kick() : 0, remainder_);
    stream::add_expansion(state_.basis, state_.reduced.weights(0), 1, first);
    Parameters reached = state_.reduced.with_first(first);
    Measurement there = measure(reached);

    FloatMatrix missed = there.gradient;
    stream::split_off(state_.basis, missed);
    if (carries()) blend(1, missed, -1, remainder_);
    const double size = carries() ? step_norm(there, reached) : norm(there.gradient);
    const double least = 1e-4 * window_.first_norm;
    const auto relative = [&](double part) {
      return context_.processes.from_root(part == 0 ? 0 : part / std::max(size, least));
    };
    const double rounding = relative(rounding_norm());
    double error = std::hypot(relative(norm(missed)), rounding);
    if (context_.settings.auto_precision && rounding > rounding_share * context_.tolerance() &&
        !counters_.unrounded) {
      counters_.unrounded = true;
      streamed_.reset();
    }
    if (std::isnan(error) || has_exploded(context_, counters_, there.loss)) error = infinity;
    if (error == infinity && has_fixed_windows(context_)) {
      diverged(context_, counters_, counters_.step, there.loss);
    }
    const double gain = carries() ? forgone(there, reached, missed) : 0;
    if (error > context_.tolerance() && window_.tolerance > 0)
      error = std::max(error, window_.tolerance * std::sqrt(gain / policy_.largest_gain));
    const bool kept = error <= window_tolerance(context_, window_) || has_fixed_windows(context_);
    if (kept) {
      state_.dense = std::move(reached);
      here_ = std::move(there);
      counters_.rounding = rounding;
      counters_.gain = gain;
    }
    settle(error, kept);
  }

  void settle(double error, bool kept) {
    const std::size_t steps = std::exchange(window_.done, 0);
    ++counters_.checks;
    state_.reduced = {};
    if (kept) {
      counters_.streamed_steps += steps;
      counters_.error = error;
      counters_.worst_error = std::max(counters_.worst_error, error);
    } else {
      counters_.step -= steps;
    }
    if (counters_.step == context_.steps()) return;
    const std::size_t rank =
        policy_.settle(context_, window_, counters_.step, state_.basis.columns(), steps, error);
    if (rank != state_.basis.columns()) {
      change_basis(leading_basis(context_, rank, policy_.basis_passes));
    }
  }

  const stream::WindowPolicy& policy_;
  stream::Windows& window_;
  Descent exact_;
  std::optional<Descent> rounded_;
  std::optional<Measurement> here_;  // At the state's dense weights.
  FloatMatrix remainder_;
  FloatMatrix base_;
  FloatMatrix offsets_;
  std::optional<Descent> streamed_;
};

}  // namespace

std::unique_ptr<Scheme> full_batch_scheme(const TrainContext& context, const Strategy& strategy,
                                          State& state) {
  return std::make_unique<FullBatch>(context, strategy, state);
}

}  // namespace rankstream::training
