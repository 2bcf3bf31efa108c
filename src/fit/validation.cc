#include "fit/validation.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rankstream::fitting {
namespace {

// As a share of the loss at the round that all folds choose.
double stopping_optimism(const Outcome& outcome) {
  double total = 0;
  for (std::size_t fold = 0; fold < outcome.losses[0].size(); ++fold) {
    const auto by_others = [&](std::size_t round) {
      return outcome.total(round) - outcome.losses[round][fold];
    };
    std::size_t chosen = 0;
    for (std::size_t round = 1; round < outcome.losses.size(); ++round)
      chosen = by_others(round) < by_others(chosen) ? round : chosen;
    total += outcome.losses[chosen][fold];
  }
  return outcome.best() > 0 ? total / outcome.best() - 1 : 0;
}

}  // namespace

void add_scores(const FitData& data, std::span<const std::uint32_t> positions, ConstView scores,
                model::Scorer& scorer) {
  in_blocks({0, scores.rows}, model::run_rows(scores.columns), [&](Rows rows) {
    const auto some = positions.subspan(rows.first, rows.count);
    scorer.add(data.answers(some, scores.row_range(rows.first, rows.count)), data.table_rows(some));
  });
}

Score finish_score(model::Scorer& scorer) {
  Communicator alone;
  Warnings none;
  return scorer.finish(alone, none);
}

Score cross_validated(const FitData& data, FoldScores scores) {
  std::size_t rows = 0;
  for (const Fold& fold : data.folds.all) rows += fold.held_out.size();
  model::Scorer scorer(data.target_columns, data.model.spec.target, rows);
  for (std::size_t fold = 0; fold < scores.size(); ++fold)
    add_scores(data, data.folds.all[fold].held_out, data.view(scores[fold]), scorer);
  return finish_score(scorer);
}

double measure_optimism(const FitData& data, const std::vector<Outcome>& outcomes, Blender& blender,
                        const Blend& blend, double loss) {
  FoldScores nested;
  for (const Blend& own : blender.without_each_fold(blend))
    nested.push_back(blender.scores(own, nested.size()));
  double rise = 0;
  for (std::size_t c = 0; c < outcomes.size(); ++c)
    rise += blend.share(c) > 0 ? blend.share(c) * stopping_optimism(outcomes[c]) : 0;
  const Score score = cross_validated(data, std::move(nested));
  const double factor = score.rmse && !score.by_deviance ? std::sqrt(1 + rise) : 1 + rise;
  return std::max(score.loss() * factor - loss, 0.0);
}

}  // namespace rankstream::fitting
