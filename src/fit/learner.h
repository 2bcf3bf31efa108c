#pragma once

#include <memory>

#include "core/monitor.h"
#include "fit/candidates.h"

namespace rankstream::fitting {

/// Every candidate is judged this many times, unless it stops early.
inline constexpr std::size_t rounds = 16;

/// The share of a candidate's steps that are taken by the end of a round. Noisy data is fitted
/// within the first few steps, so the early rounds are short.
[[nodiscard]] constexpr double share_done(std::size_t round) {
  return static_cast<double>((round + 1) * (round + 2)) / (rounds * (rounds + 1));
}

/// The steps that a fold has taken by then.
[[nodiscard]] std::size_t steps_done(const Candidate& candidate, std::size_t rows,
                                     std::size_t round);

/// One candidate on one fold. It uses one thread, and never reads the held-out rows' targets.
class Learner : Immovable {
 public:
  virtual ~Learner() = default;

  /// Takes the next round, and returns the weights to judge. They are empty if it has diverged, or
  /// if `go_on`, which it calls often, has returned false.
  virtual model::Parameters advance(std::size_t round, const std::function<bool()>& go_on) = 0;
};

[[nodiscard]] std::unique_ptr<Learner> network_learner(const FitData& data,
                                                       const Candidate& candidate, std::size_t fold,
                                                       std::uint64_t seed);
/// Each round has a smaller penalty than the last.
[[nodiscard]] std::unique_ptr<Learner> ridge_learner(const FitData& data,
                                                     const Candidate& candidate, std::size_t fold);

}  // namespace rankstream::fitting
