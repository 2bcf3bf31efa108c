#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "kernels/cells.h"
#include "stream/basis.h"
#include "stream/remainder_check.h"
#include "train/descent.h"
#include "train/divergence.h"
#include "train/scheme.h"

namespace rankstream::training {
namespace {

using model::Parameters;
using stream::RemainderCheck;
using stream::RemainderEstimate;

// The first layer's weights, with zero rows below them up to `rows`.
Parameters lengthened(const Parameters& parameters, std::size_t rows) {
  if (parameters.empty()) return {};
  FloatMatrix first(rows, parameters.weights(0).columns);
  copy(parameters.weights(0), first);
  return parameters.with_first(first);
}

// The first layer's weights as V times them, on top of `base`.
Parameters expanded(const Parameters& reduced, ConstView basis, FloatMatrix base) {
  stream::add_expansion(basis, reduced.weights(0), 1, base);
  return reduced.with_first(base);
}

class MiniBatch final : public Scheme {
 public:
  MiniBatch(const TrainContext& context, const Strategy& strategy, State& state)
      : Scheme(context, strategy, state), policy_(*strategy.ranks) {
    if (state.is_new()) begin();
    rebuild_caches();
  }

  void step(const BatchSchedule& batches, StepTotals& totals) override {
    const Batch batch = batches(counters_.step);
    const auto rows = static_cast<double>(batch.total);
    const double loss = descent_->differentiate(trained(), batch.rows);
    count_step(context_, counters_, loss / rows);
    const double scale = strategy_.alpha ? inverse_weight(batch) : 1 / rows;
    const double l2 = strategy_.alpha ? *strategy_.alpha * scale : context_.settings.l2;
    totals.loss += rows * scale * loss;
    if (strategy_.alpha > 0) totals.penalty += rows * l2 / 2 * squared_weights();
    const kernels::Update update{.gradient_scale = static_cast<float>(scale),
                                 .l2 = static_cast<float>(l2),
                                 .spare_biases = strategy_.alpha.has_value()};
    descent_->update(strategy_.rule->complete(update, updates(), batch.rate), trained(),
                     state_.moments);
    if (!streamed()) return;
    ++counters_.streamed_steps;
    if (counters_.step >= counters_.next_check && counters_.step < context_.steps()) check();
  }

  // The reported bound is the one users act on, so the sample widens until it decides the matter.
  void finish() override {
    if (!streamed()) return;
    RemainderCheck check = new_check();
    std::size_t rows = policy_.check_rows(context_);
    RemainderEstimate estimate = check.sample(rows);
    while (estimate.lower <= context_.tolerance() && context_.tolerance() < estimate.upper &&
           rows < context_.total_rows) {
      estimate = check.sample(rows *= 2);
    }
    record(estimate);
  }

  [[nodiscard]] Parameters weights() const override {
    if (!streamed()) return state_.dense;
    return expanded(state_.reduced, state_.basis,
                    context_.given_start ? FloatMatrix(state_.dense.weights(0)) : no_weights());
  }

  [[nodiscard]] double loss() override {
    const bool rounded = projection_.is_rounded();
    const Parameters at = rounded ? weights() : trained();
    return Descent(context_, rounded ? context_.data.examples() : examples_, at,
                   context_.total_rows)
               .loss(at, context_.source().all()) /
           static_cast<double>(context_.total_rows);
  }

  [[nodiscard]] std::optional<std::size_t> rank() const override {
    return streamed() ? std::optional(state_.basis.columns()) : std::nullopt;
  }

 private:
  [[nodiscard]] bool streamed() const { return !state_.reduced.empty(); }
  [[nodiscard]] Parameters& trained() { return streamed() ? state_.reduced : state_.dense; }
  [[nodiscard]] FloatMatrix no_weights() const {
    return {context_.features(), state_.reduced.weights(0).columns};
  }

  [[nodiscard]] std::size_t updates() const {
    return state_.moments.earlier_steps + counters_.step;
  }

  [[nodiscard]] double inverse_weight(const Batch& batch) const {
    const std::vector<float>& weights = context_.data.targets->weights;
    double sum = weights.empty() ? static_cast<double>(batch.total) : 0;
    for (std::size_t i = 0; i < batch.total && !weights.empty(); ++i) sum += weights[batch.rows[i]];
    return sum > 0 ? 1 / sum : 0;
  }

  // Without the biases. Beside streamed steps, `dense` holds a first layer outside the basis.
  [[nodiscard]] double squared_weights() {
    const auto square = [](ConstView w) {
      return kernels::squared_length(w.data, w.rows * w.stride);
    };
    double sum = streamed() && !state_.dense.empty() ? square(state_.dense.weights(0)) : 0;
    for (std::size_t i = 0; i < trained().layers.size(); ++i) sum += square(trained().weights(i));
    return sum;
  }

  // Returns why the run is dense, if it is.
  std::string choose_basis() {
    if (const stream::Projection* shared = context_.data.projection.get()) {
      state_.basis = leading_basis(
          context_, context_.settings.rank.value_or(shared->basis.columns()), policy_.basis_passes);
      return {};
    }
    const std::size_t rank = policy_.first_rank(context_);
    if (rank == 0) {
      return fmt::format("streaming would not halve the work on {} over {} steps",
                         counted(context_.features(), "feature"), context_.steps());
    }
    stream::Principal principal = principal_directions(context_, rank, policy_.basis_passes);
    std::string objection = policy_.objection(context_, principal.outside);
    if (objection.empty()) state_.basis = std::move(principal.basis);
    return objection;
  }

  // Random initial weights are projected onto the basis, so that X W0 need not be cached.
  void begin() {
    if (context_.settings.tolerance) {
      if (const std::string reason = choose_basis(); !reason.empty())
        counters_.note = "Trained dense: " + reason + ".";
    }
    if (!state_.basis.empty()) {
      state_.reduced =
          state_.dense.with_first(stream::split_off(state_.basis, state_.dense.weights(0)));
      if (!context_.given_start) state_.dense = {};
      counters_.next_check = policy_.next_check(context_, 0, false);
    }
    // Moments that an earlier run handed on are used if they fit.
    optim::Moments& moments = state_.moments;
    const std::size_t count = strategy_.rule->moments();
    if (!streamed() && moments.first.empty() == (count < 1) &&
        moments.second.empty() == (count < 2))
      return;
    moments = {count > 0 ? trained().zeros_like() : Parameters(),
               count > 1 ? trained().zeros_like() : Parameters()};
  }

  [[nodiscard]] RemainderCheck new_check() const {
    const ConstView fixed = context_.given_start ? state_.dense.weights(0) : ConstView{};
    return {context_, {state_.reduced, state_.basis, fixed, examples_}, counters_.checks};
  }

  void rebuild_caches() {
    examples_ = context_.data.examples();
    projection_.follow(state_.basis);
    offsets_ = {};
    if (streamed()) examples_.rows = &projection_.source();
    if (streamed() && context_.given_start) {
      offsets_ = project_rows(context_, state_.dense.weights(0));
      examples_.offsets = offsets_;
    }
    descent_.emplace(context_, examples_, trained(), context_.settings.batch_size);
  }

  void record(const RemainderEstimate& estimate) {
    if (!std::isfinite(estimate.upper + norm(estimate.mean))) {
      diverged(context_, counters_, counters_.step, estimate.upper + norm(estimate.mean));
    }
    ++counters_.checks;
    counters_.error = estimate.upper;
    counters_.worst_error = std::max(counters_.worst_error, estimate.upper);
  }

  void check() {
    const RemainderEstimate estimate = new_check().sample(policy_.check_rows(context_));
    record(estimate);
    const std::size_t rank = state_.basis.columns();
    const auto [wanted, quiet] = policy_.decide(context_, estimate, rank, counters_.step);
    counters_.next_check = policy_.next_check(context_, counters_.step, wanted != rank);
    if (wanted == rank) return;
    if (wanted && context_.memory.holds(*wanted)) {
      grow(context_.processes.from_root(widen(state_.basis, estimate, *wanted - rank, quiet)));
    } else {
      go_dense(estimate, wanted ? "fit the memory limit" : "pay");
    }
    rebuild_caches();
  }

  void grow(FloatMatrix basis) {
    const std::size_t rank = basis.columns();
    state_.basis = std::move(basis);
    for (Parameters* part : {&state_.reduced, &state_.moments.first, &state_.moments.second}) {
      *part = lengthened(*part, rank);
    }
    if (context_.given_start) {
      blend(1, state_.reduced.weights(0), 1,
            stream::split_off(state_.basis, state_.dense.weights(0)));
    }
  }

  void go_dense(const RemainderEstimate& estimate, const char* lack) {
    counters_.note = fmt::format(
        "Went dense after step {}: rank {} left too much out, and a higher one would not {}.",
        counters_.step, state_.basis.columns(), lack);
    counters_.error = 0;
    state_.dense = weights();
    if (!state_.moments.first.empty()) {
      state_.moments.first = expanded(state_.moments.first, state_.basis, no_weights());
    }
    if (!state_.moments.second.empty()) expand_second_moments(estimate);
    state_.reduced = {};
    state_.basis = {};
  }

  // Variances add with the squares of the basis. Without the remainder's own variance, features
  // that the basis hardly touches would take far too long a first step.
  void expand_second_moments(const RemainderEstimate& estimate) {
    FloatMatrix squares = state_.basis;
    for (float& entry : squares.storage()) entry *= entry;
    FloatMatrix base = no_weights();
    const double seen = std::pow(strategy_.rule->complete({}, updates(), 0).root_scale, -2);
    const auto spread = static_cast<double>(base.columns() * context_.settings.batch_size);
    for (std::size_t i = 0; i < base.rows(); ++i) {
      fill(base.view().row_range(i, 1), static_cast<float>(seen * estimate.variance[i] / spread));
    }
    state_.moments.second = expanded(state_.moments.second, squares, std::move(base));
  }

  const stream::RankPolicy& policy_;
  FloatMatrix offsets_;
  backprop::Examples examples_;
  std::optional<Descent> descent_;
};

}  // namespace

std::unique_ptr<Scheme> mini_batch_scheme(const TrainContext& context, const Strategy& strategy,
                                          State& state) {
  return std::make_unique<MiniBatch>(context, strategy, state);
}

}  // namespace rankstream::training
