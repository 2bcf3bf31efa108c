#include "nets/train/rank_change.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "nets/stream/basis.h"

namespace rankstream::training {
namespace {

using model::Parameters;

// Of random weights that training should soon outgrow, as a share of the usual size.
constexpr float start_size = 0.5F;

FloatMatrix no_weights(const State& state) {
  return {state.basis.rows(), state.reduced.weights(0).columns};
}

// The first layer's weights as V times them, on top of `base`.
Parameters expanded(const Parameters& reduced, ConstView basis, FloatMatrix base) {
  stream::add_expansion(basis, reduced.weights(0), 1, base);
  return reduced.with_first(base);
}

// Variances add with the squares of the basis. Without the remainder's own variance, features that
// the basis hardly touches would take far too long a first step.
Parameters expanded_second_moments(const TrainContext& context, const State& state,
                                   const stream::RemainderEstimate& estimate, double seen) {
  FloatMatrix squares = state.basis;
  for (float& entry : squares.storage()) entry *= entry;
  FloatMatrix base = no_weights(state);
  const auto spread = static_cast<double>(base.columns() * context.settings.batch_size);
  for (std::size_t i = 0; i < base.rows(); ++i)
    fill(base.view().row_range(i, 1), static_cast<float>(seen * estimate.variance[i] / spread));
  return expanded(state.moments.second, squares, std::move(base));
}

// Relative to a direction an eighth of the way down, and within bounds: data of a lower rank has
// directions without variance.
std::vector<float> rates_for(std::span<const double> variances, double power) {
  const double usual = std::max(variances[variances.size() / 8], 1e-4 * variances[0]);
  std::vector<float> rates;
  for (const double variance : variances) {
    const double rate = usual > 0 ? std::pow(variance / usual, power) : 1;
    rates.push_back(static_cast<float>(std::clamp(rate, 0.1, 2.0)));
  }
  return rates;
}

}  // namespace

// A random start outside the basis is dropped, so that X W0 need not be cached.
void enter_basis(const TrainContext& context, State& state, std::span<const double> variances,
                 double power) {
  state.reduced = state.dense.with_first(stream::split_off(state.basis, state.dense.weights(0)));
  if (!variances.empty()) state.rates = rates_for(variances, power);
  if (context.given_start) return;
  state.dense = {};
  for (std::size_t k = 0; k < state.rates.size(); ++k) {
    const View row = state.reduced.weights(0).row_range(k, 1);
    blend(state.rates[k] * start_size, row, 0, row);
  }
}

void widen_basis(const TrainContext& context, State& state, FloatMatrix basis) {
  state.basis = std::move(basis);
  for (Parameters* part : {&state.reduced, &state.moments.first, &state.moments.second}) {
    if (part->empty()) continue;
    FloatMatrix first(state.basis.columns(), part->weights(0).columns);
    copy(part->weights(0), first);
    *part = part->with_first(first);
  }
  if (!state.rates.empty()) state.rates.resize(state.basis.columns(), state.rates.back());
  if (context.given_start) {
    blend(1, state.reduced.weights(0), 1, stream::split_off(state.basis, state.dense.weights(0)));
  }
}

Parameters expanded_weights(const TrainContext& context, const State& state, ConstView basis) {
  return expanded(state.reduced, basis,
                  context.given_start ? FloatMatrix(state.dense.weights(0)) : no_weights(state));
}

void leave_basis(const TrainContext& context, State& state,
                 const stream::RemainderEstimate& estimate, double seen, ConstView hints) {
  state.dense = expanded_weights(context, state, state.basis);
  if (hints.columns > 0) {
    Random random(context.settings.seed, Stream::weights, state.dense.layers.size());
    FloatMatrix parts(hints.columns, state.dense.layers[0].columns());
    for (std::size_t k = 0; k < parts.rows(); ++k)
      std::generate_n(parts.view().row(k), parts.columns(), [&] { return random.symmetric(); });
    stream::add_expansion(hints, parts, start_size / std::sqrt(static_cast<float>(hints.columns)),
                          state.dense.weights(0));
  }
  if (!state.moments.first.empty())
    state.moments.first = expanded(state.moments.first, state.basis, no_weights(state));
  if (!state.moments.second.empty())
    state.moments.second = expanded_second_moments(context, state, estimate, seen);
  state.reduced = {};
  state.basis = {};
  state.rates = {};
}

}  // namespace rankstream::training
