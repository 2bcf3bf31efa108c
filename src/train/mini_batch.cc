#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "train/basis.h"
#include "train/descent.h"
#include "train/divergence.h"
#include "train/growth.h"
#include "train/projection.h"
#include "train/remainder_check.h"
#include "train/scheme.h"

namespace rankstream::training {
namespace {

using model::Parameters;

// The first layer's weights, with zero rows below them up to `rows`.
Parameters lengthened(const Parameters& parameters, std::size_t rows) {
  if (parameters.empty()) return {};
  FloatMatrix first(rows, parameters.weights(0).columns);
  copy(parameters.weights(0), first);
  return parameters.with_first(first);
}

// The first layer's weights as V times them, on top of `base`.
Parameters expanded(const Parameters& reduced, ConstView basis, FloatMatrix base) {
  add_expansion(basis, reduced.weights(0), 1, base);
  return reduced.with_first(base);
}

class MiniBatch final : public Scheme {
 public:
  MiniBatch(const Job& job, State& state, Course& course)
      : job_(job), state_(state), course_(course), counters_(state.counters), projection_(job) {
    if (counters_.step == 0) begin();
    rebuild_caches();
  }

  void step() override {
    const std::size_t step = counters_.step;
    const Batch batch = course_.batch(step);
    const double loss = descent_->differentiate(trained(), batch.rows);
    count_step(job_, counters_, loss / static_cast<double>(batch.total));
    descent_->update(course_.rule(step, batch, loss, trained()), trained(), state_);
    if (!streamed()) return;
    ++counters_.streamed_steps;
    if (counters_.step >= counters_.next_check && counters_.step < job_.steps()) check();
  }

  // The reported bound is the one users act on, so the sample widens until it decides the matter.
  void finish() override {
    if (!streamed()) return;
    RemainderCheck check(job_, state_, examples_);
    std::size_t rows = growth::check_rows(job_);
    Finding finding = check.sample(rows);
    while (finding.lower <= job_.tolerance() && job_.tolerance() < finding.upper &&
           rows < job_.total_rows) {
      finding = check.sample(rows *= 2);
    }
    record(finding);
  }

  [[nodiscard]] Parameters weights() const override {
    if (!streamed()) return state_.dense;
    return expanded(state_.reduced, state_.basis,
                    job_.given_start ? FloatMatrix(state_.dense.weights(0)) : no_weights());
  }

  [[nodiscard]] double loss() override {
    const bool rounded = projection_.is_rounded();
    const Parameters at = rounded ? weights() : trained();
    return Descent(job_, rounded ? job_.examples : examples_, at, job_.total_rows)
               .loss(at, job_.source().all()) /
           static_cast<double>(job_.total_rows);
  }

  [[nodiscard]] std::optional<std::size_t> rank() const override {
    return streamed() ? std::optional(state_.basis.columns()) : std::nullopt;
  }

 private:
  [[nodiscard]] bool streamed() const { return !state_.reduced.empty(); }
  [[nodiscard]] Parameters& trained() { return streamed() ? state_.reduced : state_.dense; }
  [[nodiscard]] FloatMatrix no_weights() const {
    return {job_.features(), state_.reduced.weights(0).columns};
  }

  // A random start loses its part outside the basis, which spares the offsets.
  void begin() {
    if (job_.settings.tolerance) {
      growth::Start start = growth::start(job_);
      if (!start.reason.empty()) counters_.note = "Trained dense: " + start.reason + ".";
      state_.basis = std::move(start.basis);
    }
    if (!state_.basis.empty()) {
      state_.reduced = state_.dense.with_first(split_off(state_.basis, state_.dense.weights(0)));
      if (!job_.given_start) state_.dense = {};
      counters_.next_check = growth::next_check(job_, 0, false);
    }
    reset_moments(job_, trained(), state_);
  }

  void rebuild_caches() {
    examples_ = job_.examples;
    projection_.follow(state_.basis);
    offsets_ = {};
    if (streamed()) examples_.rows = &projection_.source();
    if (streamed() && job_.given_start) {
      offsets_ = project_rows(job_, state_.dense.weights(0));
      examples_.offsets = offsets_;
    }
    descent_.emplace(job_, examples_, trained(), job_.settings.batch_size);
  }

  void record(const Finding& finding) {
    if (!std::isfinite(finding.upper + norm(finding.mean))) {
      diverged(job_, counters_, counters_.step, finding.upper + norm(finding.mean));
    }
    ++counters_.checks;
    counters_.error = finding.upper;
    counters_.worst_error = std::max(counters_.worst_error, finding.upper);
  }

  void check() {
    const Finding finding =
        RemainderCheck(job_, state_, examples_).sample(growth::check_rows(job_));
    record(finding);
    const std::size_t rank = state_.basis.columns();
    const auto wanted = growth::next_rank(job_, finding, rank, counters_.step);
    counters_.next_check = growth::next_check(job_, counters_.step, wanted != rank);
    if (wanted == rank) return;
    if (wanted && job_.room.holds(*wanted)) {
      grow(job_.processes.from_root(growth::widen(job_, state_.basis, finding, *wanted - rank)));
    } else {
      go_dense(finding, wanted ? "fit the memory limit" : "pay");
    }
    rebuild_caches();
  }

  void grow(FloatMatrix basis) {
    const std::size_t rank = basis.columns();
    state_.basis = std::move(basis);
    for (Parameters* part : {&state_.reduced, &state_.first_moments, &state_.second_moments}) {
      *part = lengthened(*part, rank);
    }
    if (job_.given_start) {
      blend(1, state_.reduced.weights(0), 1, split_off(state_.basis, state_.dense.weights(0)));
    }
  }

  void go_dense(const Finding& finding, const char* lack) {
    counters_.note = fmt::format(
        "Went dense after step {}: rank {} left too much out, and a higher one would not {}.",
        counters_.step, state_.basis.columns(), lack);
    counters_.error = 0;
    state_.dense = weights();
    if (!state_.first_moments.empty()) {
      state_.first_moments = expanded(state_.first_moments, state_.basis, no_weights());
    }
    if (!state_.second_moments.empty()) expand_second_moments(finding);
    state_.reduced = {};
    state_.basis = {};
  }

  // Variances add with the squares of the basis. Without the remainder's own variance, features
  // that the basis hardly touches would take far too long a first step.
  void expand_second_moments(const Finding& finding) {
    FloatMatrix squares = state_.basis;
    for (float& entry : squares.storage()) entry *= entry;
    FloatMatrix base = no_weights();
    const double seen = 1 - std::pow(adam_second_decay, static_cast<double>(counters_.step));
    const auto spread = static_cast<double>(base.columns() * job_.settings.batch_size);
    for (std::size_t i = 0; i < base.rows(); ++i) {
      fill(base.view().row_range(i, 1), static_cast<float>(seen * finding.variance[i] / spread));
    }
    state_.second_moments = expanded(state_.second_moments, squares, std::move(base));
  }

  const Job& job_;
  State& state_;
  Course& course_;
  Counters& counters_;
  Projection projection_;
  FloatMatrix offsets_;
  backprop::Examples examples_;
  std::optional<Descent> descent_;
};

}  // namespace

std::unique_ptr<Scheme> mini_batch_scheme(const Job& job, State& state, Course& course) {
  return std::make_unique<MiniBatch>(job, state, course);
}

}  // namespace rankstream::training
