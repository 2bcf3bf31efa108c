#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fit/family.h"
#include "fit/pace.h"

namespace rankstream::fitting {

/// How one candidate did.
struct Outcome {
  /// For each round that it finished, each fold's summed loss.
  std::vector<std::vector<double>> losses = {};
  std::size_t best_round = 0;  ///< Of all its folds together.

  FoldScores scores = {};  ///< After that round.
  /// Likewise, for every fold. Those that another process trained are null until they are
  /// gathered.
  std::vector<PredictorPointer> members = {};

  [[nodiscard]] bool has_result() const { return !losses.empty(); }
  [[nodiscard]] double total(std::size_t round) const;
  [[nodiscard]] double best_until(std::size_t round) const;
  [[nodiscard]] double best() const { return total(best_round); }
};

/// For a Blender.
[[nodiscard]] std::vector<const FoldScores*> scores_of(const std::vector<Outcome>& outcomes);

/// Those within a few times the least loss. The others could only cancel errors by luck.
[[nodiscard]] std::vector<bool> contenders(const std::vector<Outcome>& outcomes);

/// Trains every candidate on every fold, a round at a time, on all threads and processes. One
/// fold's curve is noisy, so a candidate's folds are judged together and stop together: when they
/// overfit, or add nothing to the blend and cannot catch the leader. The result does not depend on
/// who trained what.
[[nodiscard]] std::vector<Outcome> run_race(const FitData& data, const Candidates& candidates,
                                            std::uint64_t seed, ThreadPool& pool,
                                            Communicator& processes, Pace& pace);

}  // namespace rankstream::fitting
