#pragma once

#include "fit/blend.h"
#include "fit/race.h"
#include "model/score.h"

/// What the held-out rows say about a model.
namespace rankstream::fitting {

/// Gives `scorer` the predictions that follow from the scores of the rows at these positions.
void add_scores(const FitData& data, std::span<const std::uint32_t> positions, ConstView scores,
                model::Scorer& scorer);
[[nodiscard]] Score finish_score(model::Scorer& scorer);

[[nodiscard]] Score cross_validated(const FitData& data, FoldScores scores);

/// By how much the loss of `blend`, which is `loss`, rises when each fold is scored with the blend
/// and the stopping rounds that the other folds choose.
[[nodiscard]] double measure_optimism(const FitData& data, const std::vector<Outcome>& outcomes,
                                      Blender& blender, const Blend& blend, double loss);

}  // namespace rankstream::fitting
