#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// Every candidate is judged this many times, unless it stops early.
inline constexpr std::size_t rounds = 16;

/// The share of a candidate's steps that are taken by the end of a round. Noisy data is fitted
/// within the first few steps, so the early rounds are short.
[[nodiscard]] constexpr double share_done(std::size_t round) {
  return static_cast<double>((round + 1) * (round + 2)) / (rounds * (rounds + 1));
}

using PredictorPointer = std::shared_ptr<const model::Predictor>;

/// One candidate on one fold. It uses one thread, and never reads the held-out rows' targets.
class Learner : Immovable {
 public:
  virtual ~Learner() = default;
  /// Spends the round's share of its operations, and returns the member to judge. That is null if
  /// it has diverged, or if `go_on`, which it calls often, has returned false.
  virtual PredictorPointer advance(std::size_t round, const std::function<bool()>& go_on) = 0;
  /// Adds that member's scores for the held-out rows, if it has them at hand.
  virtual bool add_held_out(View /*scores*/) { return false; }
};

/// Multiply-adds, or their equivalent.
struct Work {
  double taken = 0;
  double in_full = 0;  ///< What dense products with every feature, and no projection, would take.
};

/// One setting of a family, which each fold trains.
class Candidate : Immovable {
 public:
  virtual ~Candidate() = default;

  [[nodiscard]] virtual std::unique_ptr<Learner> learner(std::size_t fold,
                                                         std::uint64_t seed) const = 0;
  /// Gives every process a member that one of them has trained. The others pass null.
  [[nodiscard]] virtual PredictorPointer gather(const PredictorPointer& own,
                                                Communicator& processes) const = 0;
  /// For a run that ended with round `last`, and was at its best after round `best`.
  virtual Work describe(std::size_t last, std::size_t best, CandidateReport& report) const = 0;

  std::string name;
  ModelFamily family = ModelFamily::networks;
  encode::Encoding encoding;
  double training_cost = 1;       ///< Of all rounds, for each training row.
  double answering_cost = 0;      ///< Of one row.
  std::size_t bytes = 0;          ///< For each fold.
  std::size_t working_bytes = 0;  ///< For each thread, while it trains.
  std::size_t copies = 1;         ///< Trained on all the rows, if it is chosen.
  bool keeps_folds = false;       ///< The folds' members are saved beside those.
  /// It stops after so many rounds past its best, at so many times that loss. While a network's
  /// rate is high its curve wanders, and the rate's fall may still bring a gain.
  std::size_t patience = 4;
  double clear_rise = 1.02;
  bool steady = false;           ///< Its gains only dwindle.
  bool runs_its_course = false;  ///< It goes on even when it is far behind.
};

using Candidates = std::vector<std::unique_ptr<Candidate>>;

/// A kind of learner.
class Family : Immovable {
 public:
  virtual ~Family() = default;
  /// Adds the candidates that suit the data. They refer to it.
  virtual void propose(const FitData& data, const FitOptions& options,
                       Candidates& candidates) const = 0;
};

}  // namespace rankstream::fitting
