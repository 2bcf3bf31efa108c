#include "fit/validation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/query.h"

namespace rankstream::fitting {
namespace {

Predictions predictions_of(const FitData& data, ConstView scores) {
  FloatMatrix padded(scores);
  return model::to_predictions(padded, data.model);
}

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

// Pairs of a prediction and its truth.
void add_pairs(const FitData& data, std::size_t fold, const Predictions& predictions,
               std::vector<std::pair<float, float>>& pairs) {
  const objective::Targets& held = data.fold_targets[fold].held_out;
  const spec::Target& encoding = data.model.spec.target;
  for (std::size_t i = 0; i < predictions.rows; ++i) {
    const double* values = &predictions.values[i * predictions.columns];
    if (!encoding.classes.empty()) {
      const std::size_t k = predictions.columns == 2 ? 1 : predictions.classes[i];
      pairs.emplace_back(values[k], held.labels[i] == k);
      continue;
    }
    for (std::size_t k = 0; k < (data.objective().is_quadratic() ? 1 : predictions.columns); ++k) {
      // Both stay scaled, since floats would blur a target far from 0.
      if (!std::isnan(held.values(i, k)))
        pairs.emplace_back((values[k] - encoding.offset[k]) * encoding.factor[k],
                           held.values(i, k));
    }
  }
}

}  // namespace

void add_scores(const FitData& data, std::span<const std::uint32_t> positions, ConstView scores,
                model::Scorer& scorer) {
  in_blocks({0, scores.rows}, model::run_rows(scores.columns), [&](Rows rows) {
    scorer.add(predictions_of(data, scores.row_range(rows.first, rows.count)),
               data.table_rows(positions.subspan(rows.first, rows.count)));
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
  const double factor = data.objective().is_quadratic() ? std::sqrt(1 + rise) : 1 + rise;
  return std::max(cross_validated(data, std::move(nested)).loss() * factor - loss, 0.0);
}

std::vector<CalibrationBin> calibration_bins(const FitData& data, FoldScores scores) {
  std::vector<std::pair<float, float>> pairs;
  for (std::size_t fold = 0; fold < scores.size(); ++fold)
    add_pairs(data, fold, predictions_of(data, data.view(scores[fold])), pairs);
  std::ranges::sort(pairs);
  const spec::Target& encoding = data.model.spec.target;
  const bool numbers = data.objective().is_quadratic();
  const double unit = numbers ? 1 / encoding.factor[0] : 1;
  const double origin = numbers ? encoding.offset[0] : 0;
  std::vector<CalibrationBin> bins(
      std::min(std::clamp<std::size_t>(pairs.size() / 40, 2, 20), pairs.size()));
  for (std::size_t b = 0; b < bins.size(); ++b) {
    const Range own = share(pairs.size(), bins.size(), b);
    CalibrationBin& bin = bins[b] = {own.count, origin, origin};
    std::vector<double> residuals;
    for (const auto& [predicted, observed] : std::span(pairs).subspan(own.first, own.count)) {
      bin.predicted += unit * predicted / static_cast<double>(own.count);
      bin.observed += unit * observed / static_cast<double>(own.count);
      residuals.push_back(unit * (observed - predicted));
    }
    if (!numbers) continue;
    std::ranges::sort(residuals);
    bin.low = residuals[own.count / 10];
    bin.high = residuals[own.count - 1 - own.count / 10];
  }
  return bins;
}

}  // namespace rankstream::fitting
