#pragma once

#include <cstdint>
#include <vector>

#include "fit/blend.h"
#include "fit/race.h"

namespace rankstream::fitting {

/// Trains the blend's candidates again on all the rows, for as long as did best on the folds, and
/// makes them the members of `ensemble`. One whose run does not finish is stood in for by its
/// folds' members, which must have been gathered.
void refit(const FitData& data, const Candidates& candidates, const std::vector<Outcome>& outcomes,
           const Blend& blend, std::uint64_t seed, ThreadPool& pool, Communicator& processes,
           Pace& pace, model::Model& ensemble);

/// What no member uses need not be saved, and words that are gone do not stand in an export's way.
void drop_unused(model::Model& ensemble);

}  // namespace rankstream::fitting
