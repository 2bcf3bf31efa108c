#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "fit/race.h"

namespace rankstream::fitting {

/// Scores that are a fold's prior, plus `confidence` times the way from there to a weighted mean of
/// the candidates' scores. For classes, that factor is an inverse temperature.
struct Blend {
  std::vector<double> shares = {};  ///< For each candidate; their sum is 1.
  double confidence = 1;

  auto operator<=>(const Blend&) const = default;
};

/// Chooses blends by their loss on the held-out rows.
class Blender {
 public:
  Blender(const FitData& data, const std::vector<Outcome>& outcomes, ThreadPool& pool)
      : data_(data), outcomes_(outcomes), pool_(pool) {}

  /// Adds candidates greedily and with replacement, which overfits less than fitted weights would
  /// (Caruana and others, 2004), and then calibrates. The fold `left_out` has no say.
  [[nodiscard]] Blend choose(std::size_t left_out = absent);

  /// The confidence at which the blend's shares do best.
  [[nodiscard]] double calibrate(Blend blend, std::size_t left_out = absent);

  /// A blend's scores for the rows that a fold holds out.
  [[nodiscard]] std::vector<float> scores(const Blend& blend, std::size_t fold) const;

 private:
  void mix(const Blend& blend, std::size_t fold, std::size_t first, View out) const;
  [[nodiscard]] double loss(const Blend& blend, std::size_t left_out);
  [[nodiscard]] Blend pick(double confidence, std::size_t left_out);

  const FitData& data_;
  const std::vector<Outcome>& outcomes_;
  ThreadPool& pool_;
  std::map<Blend, std::vector<double>> known_;  ///< The folds' losses. Choices take like paths.
};

}  // namespace rankstream::fitting
