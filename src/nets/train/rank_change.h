#pragma once

#include "nets/stream/remainder_check.h"
#include "nets/train/state.h"

namespace rankstream::training {

// These move a mini-batch run's weights and moments between a basis and the features.

/// Takes the first layer into the state's basis. With `variances`, one for each direction, the rate
/// and the random start of each follow its variance to the power `power`.
void enter_basis(const TrainContext& context, State& state, std::span<const double> variances,
                 double power);

/// `basis` starts with the state's own.
void widen_basis(const TrainContext& context, State& state, FloatMatrix basis);

/// The dense weights that the state's streamed ones stand for, on its basis or a rounded one.
[[nodiscard]] model::Parameters expanded_weights(const TrainContext& context, const State& state,
                                                 ConstView basis);

/// Goes on dense. `seen` is the weight that Adam's second moments have gathered. The units get a
/// random part of each of `hints`, so that the run does not start on a saddle.
void leave_basis(const TrainContext& context, State& state,
                 const stream::RemainderEstimate& estimate, double seen, ConstView hints);

}  // namespace rankstream::training
