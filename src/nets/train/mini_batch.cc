#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "core/text.h"
#include "kernels/cells.h"
#include "nets/stream/basis.h"
#include "nets/stream/gain_search.h"
#include "nets/stream/rounding_check.h"
#include "nets/train/divergence.h"
#include "nets/train/rank_change.h"
#include "nets/train/scheme.h"
#include "nets/train/sparse_descent.h"

namespace rankstream::training {
namespace {

using model::Parameters;
using stream::RemainderCheck;
using stream::RemainderEstimate;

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
    dropout_.key = scramble(dropout_key_, updates());
    const double loss = stepper_->differentiate(trained(), batch.rows);
    count_step(context_, counters_, loss / rows);
    const double scale = strategy_.alpha ? inverse_weight(batch) : 1 / rows;
    const double l2 = strategy_.alpha ? *strategy_.alpha * scale : context_.settings.l2;
    totals.loss += rows * scale * loss;
    if (strategy_.alpha > 0) totals.penalty += rows * l2 / 2 * squared_weights();
    const kernels::Update update{
        .gradient_scale = static_cast<float>(scale),
        .l2 = static_cast<float>(l2),
        .spare_biases = strategy_.alpha.has_value(),
        .decay = static_cast<float>(batch.rate * context_.settings.weight_decay)};
    stepper_->update(strategy_.rule->complete(update, updates(), batch.rate), batch.rate, trained(),
                     state_);
    if (streamed()) ++counters_.streamed_steps;
    if (counters_.step == context_.steps()) return;
    if (streamed() && counters_.step == counters_.next_search) search();
    if ((streamed() || may_unround()) && counters_.step >= counters_.next_check) {
      check();
    } else if (rounding_may_have_grown()) {
      measure_rounding();
      unround_if_too_coarse();
    }
  }

  // The reported bound is the one users act on, so the sample widens until it decides the matter.
  void finish() override {
    if (!streamed() && !rounds()) return;
    measure_rounding();
    if (!streamed()) {
      record({});
      return;
    }
    if (counters_.searches == 0) static_cast<void>(look_for_gain());
    const double room = std::sqrt(
        std::max(std::pow(context_.tolerance(), 2) - std::pow(counters_.rounding, 2), 0.0));
    RemainderCheck check(context_, network(), counters_.checks);
    std::size_t rows = policy_.last_check_rows(context_);
    RemainderEstimate estimate = check.sample(rows);
    while (estimate.lower <= room && room < estimate.upper && rows < context_.total_rows)
      estimate = check.sample(rows *= 2);
    record(estimate);
  }

  [[nodiscard]] Parameters weights() const override {
    return streamed() ? expanded_weights(context_, state_, used_basis())
                      : caught_up(context_, state_);
  }

  [[nodiscard]] double loss(const ScoreListener& listener) override {
    if (!streamed()) catch_up(context_, state_);
    const auto rows = static_cast<double>(context_.total_rows);
    if (streamed() && integers_ && is_close_regression())
      return total_loss(context_, context_.data.examples(), weights(), listener) / rows;
    backprop::Examples exact{examples_.rows, examples_.targets, examples_.offsets};
    backprop::Examples quick = exact;
    quick.precision = check_precision();
    std::optional<encode::ProductSource> projected_again;
    if (streamed() && projection_.is_rounded())
      exact.rows = &projected_again.emplace(context_.source(), used_basis(),
                                            context_.costs.in_integers() && !counters_.unrounded);
    // A few rows can hold most of a close regression's loss, and a sample would miss them.
    const bool worth_trying =
        !listener && context_.settings.task != Task::regress &&
        quick.precision == StepPrecision::int16 &&
        (!projected_again || projection_.half_format() == kernels::HalfFormat::float16);
    const bool agree = worth_trying && losses_agree(context_, quick, exact, trained());
    return total_loss(context_, agree ? quick : exact, trained(), listener) / rows;
  }

  [[nodiscard]] Parameters release_weights() override {
    if (streamed()) return weights();
    catch_up(context_, state_);
    return std::move(state_.dense);
  }

  [[nodiscard]] std::optional<std::size_t> rank() const override {
    return streamed() ? std::optional(state_.basis.columns()) : std::nullopt;
  }

 private:
  [[nodiscard]] bool streamed() const { return !state_.reduced.empty(); }
  [[nodiscard]] Parameters& trained() { return streamed() ? state_.reduced : state_.dense; }
  [[nodiscard]] bool rounds() const { return examples_.precision != StepPrecision::float32; }
  [[nodiscard]] bool rounds_by_choice() const {
    return rounds() && context_.settings.auto_precision;
  }
  [[nodiscard]] bool in_integers() const { return streamed() && integers_ && !counters_.unrounded; }

  // A shared projection is not this run's to make again.
  [[nodiscard]] bool may_unround() const {
    return context_.settings.auto_precision &&
           (rounds() || (in_integers() && !context_.data.projection));
  }

  // Its loss may show a projection in integers, which adds about 1e-9 of the targets' variance.
  [[nodiscard]] bool is_close_regression() const {
    if (context_.settings.task != Task::regress) return false;
    backprop::Pass pass({examples_.rows, examples_.targets, examples_.offsets}, state_.reduced,
                        context_.activations(), *context_.objective);
    pass.use(state_.reduced);
    const std::size_t rows = std::min<std::size_t>(examples_.rows->rows(), 512);
    const double excess =
        pass.loss({0, rows}) - 1e-4 * counters_.usual_loss * static_cast<double>(rows);
    return context_.processes.total(excess) < 0;
  }

  // Rounding errs by as much as before, while the gradient shrinks with the root of the loss. A
  // measurement may be half of the truth, and after a large fall it says little.
  [[nodiscard]] bool rounding_may_have_grown() const {
    if (!may_unround() || counters_.recent_loss <= 0) return false;
    const double earlier =
        counters_.loss_at_rounding > 0 ? counters_.loss_at_rounding : counters_.usual_loss;
    const double fall = earlier / counters_.recent_loss;
    return fall > 10 || (fall > 2 && 2 * counters_.rounding * std::sqrt(fall) >
                                         rounding_share * context_.tolerance());
  }

  [[nodiscard]] StepPrecision check_precision() const {
    return rounds() ? stream::sampling_precision(context_.settings) : StepPrecision::float32;
  }

  [[nodiscard]] ConstView used_basis() const {
    return coarse_basis_.empty() ? state_.basis : coarse_basis_;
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
  // Sparse steps cannot afford the sum over their first layer more than once an epoch.
  [[nodiscard]] double squared_weights() {
    const auto square = [](ConstView w) {
      return kernels::squared_length(w.data, w.rows * w.stride);
    };
    const bool sparse = !state_.sparse.empty();
    if (sparse && (counters_.step - 1) % context_.steps_per_epoch() == 0)
      sparse_squares_ = square(caught_up(context_, state_).weights(0));
    double sum =
        streamed() && !state_.dense.empty() ? square(state_.dense.weights(0)) : sparse_squares_;
    for (std::size_t i = sparse ? 1 : 0; i < trained().layers.size(); ++i)
      sum += square(trained().weights(i));
    return sum;
  }

  // Returns why the run is dense, if it is.
  std::string choose_basis() {
    if (context_.given_start && context_.settings.weight_decay > 0)
      return "weight decay must reach all of the given weights";
    if (const stream::Projection* shared = context_.data.projection.get()) {
      state_.basis = leading_basis(
          context_, context_.settings.rank.value_or(shared->basis.columns()), policy_.basis_passes);
      enter_basis(context_, state_, {}, 0);
      return {};
    }
    std::size_t rank = policy_.first_rank(context_);
    if (rank == 0) {
      return fmt::format("streaming would save too little on {} over {} steps",
                         counted(context_.features(), "feature"), context_.steps());
    }
    const stream::Principal principal = principal_directions(context_, rank, policy_.basis_passes);
    if (std::string objection = policy_.objection(context_, principal.outside); !objection.empty())
      return objection;
    rank = policy_.trimmed_rank(context_, principal.outside);
    state_.basis = FloatMatrix(principal.basis.view().column_range(0, rank));
    std::vector<double> variances;
    const bool hurries = !context_.settings.rank && strategy_.rule->moments() == 2 &&
                         context_.settings.epochs <= policy_.hurried_epochs;
    for (std::size_t k = 0; k < rank && hurries; ++k)
      variances.push_back(principal.outside[k] - principal.outside[k + 1]);
    enter_basis(context_, state_, variances, policy_.rate_power);
    return {};
  }

  void begin() {
    const std::size_t count = strategy_.rule->moments();
    if (context_.sparse_steps) {
      counters_.note = "Took sparse steps: each touched only the weights of its rows' entries.";
      state_.sparse.assign(context_.features(), {.speed = count == 2 ? 0.0 : 1.0});
    } else if (context_.settings.tolerance) {
      if (const std::string reason = choose_basis(); !reason.empty())
        counters_.note = "Trained dense: " + reason + ".";
    }
    counters_.next_check = policy_.next_check(context_, 0, false);
    counters_.next_search = policy_.next_search(context_, 0);
    // Moments that an earlier run handed on are used if they fit.
    optim::Moments& moments = state_.moments;
    if (!streamed() && !context_.sparse_steps && moments.first.empty() == (count < 1) &&
        moments.second.empty() == (count < 2))
      return;
    const Parameters zeros = context_.sparse_steps
                                 ? densely_updated(context_, state_.dense).zeros_like()
                                 : trained().zeros_like();
    moments = {count > 0 ? zeros : Parameters(), count > 1 ? zeros : Parameters()};
  }

  [[nodiscard]] stream::StreamedNetwork network() const {
    const ConstView fixed = context_.given_start ? state_.dense.weights(0) : ConstView{};
    return {state_.reduced,
            state_.basis,
            fixed,
            {examples_.rows, examples_.targets, examples_.offsets, check_precision()},
            coarse_basis_};
  }

  void rebuild_caches() {
    examples_ = context_.data.examples();
    examples_.precision = step_precision(context_, counters_);
    // The network is trained on the rounded basis and made from it, so that only its gradient errs.
    const bool coarse = rounds_by_choice() && stream::projects_in_bytes(context_);
    if (!coarse && !coarse_basis_.empty()) projection_.follow({});
    coarse_basis_ = coarse ? kernels::round_to_bytes(state_.basis) : FloatMatrix();
    projection_.follow(used_basis(), rounds_by_choice(), counters_.unrounded);
    offsets_ = {};
    if (streamed()) examples_.rows = &projection_.source();
    if (streamed() && context_.given_start) {
      offsets_ = project_rows(context_, state_.dense.weights(0), counters_.unrounded);
      examples_.offsets = offsets_;
    }
    backprop::Examples masked = examples_;  // Checks and losses are those of the whole network.
    if (dropout_.rate > 0) masked.dropout = &dropout_;
    stepper_ = state_.sparse.empty() ? stepper_for(context_, masked, trained())
                                     : std::make_unique<SparseDescent>(context_, masked, state_);
  }

  void measure_rounding() {
    counters_.rounding = 0;
    counters_.loss_at_rounding = counters_.recent_loss;
    if (!rounds() && !projection_.is_rounded() && !integers_) return;
    const encode::ProductSource exact(context_.source(), used_basis());
    const Parameters at = streamed() ? state_.reduced : weights();
    counters_.rounding = stream::rounding_error(
        context_,
        {at,
         examples_,
         {streamed() ? &exact : examples_.rows, examples_.targets, examples_.offsets}},
        counters_.checks);
  }

  void unround_if_too_coarse() {
    if (!may_unround() || counters_.rounding <= rounding_share * context_.tolerance()) return;
    counters_.unrounded = true;
    counters_.rounding = 0;
    if (!streamed()) counters_.error = 0;
    rebuild_caches();
  }

  // The remainder lies outside the basis and rounding inside it, so their squares add.
  void record(const RemainderEstimate& estimate) {
    const double error = std::hypot(estimate.upper, counters_.rounding);
    if (!std::isfinite(error + norm(estimate.mean)))
      diverged(context_, counters_, counters_.step, error + norm(estimate.mean));
    ++counters_.checks;
    counters_.error = std::max(error, streamed() ? policy_.error_per_gain * counters_.gain : 0);
    counters_.worst_error = std::max(counters_.worst_error, counters_.error);
  }

  [[nodiscard]] RemainderEstimate estimate_remainder() const {
    return RemainderCheck(context_, network(), counters_.checks)
        .sample(policy_.check_rows(context_));
  }

  void check() {
    if (may_unround()) measure_rounding();
    RemainderEstimate estimate = streamed() ? estimate_remainder() : RemainderEstimate{};
    record(estimate);
    unround_if_too_coarse();
    estimate.error = std::hypot(estimate.error, counters_.rounding);
    const std::size_t rank = state_.basis.columns();
    const auto [wanted, quiet] = streamed()
                                     ? policy_.decide(context_, estimate, rank, counters_.step)
                                     : stream::RankDecision{rank};
    counters_.next_check = policy_.next_check(context_, counters_.step, wanted != rank);
    if (wanted == rank) return;
    if (wanted && context_.memory.holds(*wanted)) {
      widen_basis(
          context_, state_,
          context_.processes.from_root(widen(state_.basis, estimate, *wanted - rank, quiet)));
      rebuild_caches();
    } else {
      go_dense(estimate, {},
               fmt::format("rank {} left too much out, and a higher one would not {}", rank,
                           wanted ? "fit the memory limit" : "pay"));
    }
  }

  [[nodiscard]] stream::Gain look_for_gain() {
    stream::Gain gain = stream::search_for_gain(context_, network(), policy_.search_rows(context_),
                                                context_.tolerance() / policy_.error_per_gain,
                                                counters_.searches++);
    counters_.gain = std::max(counters_.gain, gain.share);
    return gain;
  }

  // The probes point only roughly at what they find, and there may be more like it. So the run goes
  // dense, and does not grow.
  void search() {
    const stream::Gain gain = look_for_gain();
    counters_.next_search = policy_.next_search(context_, counters_.step);
    if (context_.settings.rank || policy_.error_per_gain * gain.share <= context_.tolerance())
      return;
    const RemainderEstimate estimate = estimate_remainder();
    record(estimate);
    go_dense(estimate, gain.directions,
             fmt::format("the targets also depend on directions outside the {} of the basis",
                         state_.basis.columns()));
  }

  void go_dense(const RemainderEstimate& estimate, ConstView hints, const std::string& reason) {
    counters_.note = fmt::format("Went dense after step {}: {}.", counters_.step, reason);
    counters_.error = counters_.rounding;
    const double seen = std::pow(strategy_.rule->complete({}, updates(), 0).root_scale, -2);
    leave_basis(context_, state_, estimate, seen, hints);
    rebuild_caches();
  }

  const stream::RankPolicy& policy_;
  // On any process, so that all of them measure rounding together.
  bool integers_ = context_.processes.most(context_.costs.in_integers() ? 1 : 0) > 0;
  std::uint64_t dropout_key_ = Random(context_.settings.seed, Stream::dropout).bits();
  model::Dropout dropout_{.rate = static_cast<float>(context_.settings.dropout),
                          .first_row = context_.data.first_row};
  FloatMatrix coarse_basis_;
  FloatMatrix offsets_;
  backprop::Examples examples_;
  std::unique_ptr<Stepper> stepper_;
  double sparse_squares_ = 0;
};

}  // namespace

std::unique_ptr<Scheme> mini_batch_scheme(const TrainContext& context, const Strategy& strategy,
                                          State& state) {
  return std::make_unique<MiniBatch>(context, strategy, state);
}

}  // namespace rankstream::training
