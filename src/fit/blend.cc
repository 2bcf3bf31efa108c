#include "fit/blend.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

namespace rankstream::fitting {

void Blender::mix(const Blend& blend, std::size_t fold, std::size_t first, View out) const {
  std::vector<float> sums(out.rows * out.columns);
  for (std::size_t c = 0; c < blend.shares.size(); ++c) {
    if (blend.shares[c] == 0) continue;
    const auto weight = static_cast<float>(blend.confidence * blend.shares[c]);
    const float* scores = outcomes_[c].scores[fold].data() + first * out.columns;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * scores[i];
  }
  std::vector<float> rest;
  for (const double prior : data_.fold_targets[fold].prior)
    rest.push_back(static_cast<float>((1 - blend.confidence) * prior));
  for (std::size_t i = 0; i < out.rows; ++i)
    std::ranges::transform(rest, std::span(sums).subspan(i * out.columns), out.row(i), std::plus());
}

std::vector<float> Blender::scores(const Blend& blend, std::size_t fold) const {
  std::vector<float> all(data_.folds.all[fold].held_out.size() * data_.outputs());
  mix(blend, fold, 0, data_.view(all));
  return all;
}

double Blender::loss(const Blend& blend, std::size_t left_out) {
  const auto [known, added] = known_.try_emplace(blend, data_.folds.judged);
  std::vector<double>& losses = known->second;
  pool_.run(added ? losses.size() : 0, [&](std::size_t fold) {
    constexpr std::size_t at_once = 256;
    FloatMatrix scratch(at_once, data_.outputs());
    in_blocks({0, data_.folds.all[fold].held_out.size()}, at_once, [&](Rows rows) {
      const View scores = scratch.view().row_range(0, rows.count);
      mix(blend, fold, rows.first, scores);
      losses[fold] += data_.held_out_loss(fold, rows.first, scores);
    });
  });
  double total = 0;
  for (std::size_t fold = 0; fold < losses.size(); ++fold)
    total += fold == left_out ? 0 : losses[fold];
  return total;
}

// The loss is convex in the confidence, so a golden-section search finds its least. Rows that are
// all classified correctly would ask for any confidence, hence the bound.
double Blender::calibrate(Blend blend, std::size_t left_out) {
  const auto at = [&](double confidence) {
    blend.confidence = confidence;
    return loss(blend, left_out);
  };
  constexpr double golden = 2 - std::numbers::phi;
  double near = 0;
  double far = 2.5;
  double best = std::lerp(near, far, 1 - golden);
  for (int step = 0; step < 12; ++step) {
    const double probe = std::lerp(best, near, golden);
    if (at(probe) < at(best)) {
      far = std::exchange(best, probe);
    } else {
      near = std::exchange(far, probe);
    }
  }
  return at(1) <= at(best) ? 1 : best;
}

Blend Blender::pick(double confidence, std::size_t left_out) {
  constexpr std::size_t most_picks = 20;
  constexpr std::size_t patience = 8;
  std::vector<double> picks(outcomes_.size());
  Blend best;
  for (std::size_t count = 1, gained = 0; count <= most_picks && count <= gained + patience;
       ++count) {
    Blend step;
    std::size_t picked = 0;
    for (std::size_t c = 0; c < picks.size(); ++c) {
      if (!outcomes_[c].has_result()) continue;
      Blend trial{picks, confidence};
      ++trial.shares[c];
      for (double& share : trial.shares) share /= static_cast<double>(count);
      if (!step.shares.empty() && loss(trial, left_out) >= loss(step, left_out)) continue;
      step = std::move(trial);
      picked = c;
    }
    ++picks[picked];
    if (!best.shares.empty() && loss(step, left_out) >= loss(best, left_out)) continue;
    best = std::move(step);
    gained = count;
  }
  return best;
}

// Strong penalties leave a candidate right but timid, so it is picked again at the calibrated
// scale.
Blend Blender::choose(std::size_t left_out) {
  Blend blend = pick(1, left_out);
  blend.confidence = calibrate(blend, left_out);
  if (blend.confidence < 1.1) return blend;
  blend = pick(std::round(10 * blend.confidence) / 10, left_out);
  blend.confidence = calibrate(blend, left_out);
  return blend;
}

}  // namespace rankstream::fitting
