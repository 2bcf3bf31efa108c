#pragma once

#include <optional>

#include "model/score.h"
#include "nets/train/descent.h"
#include "nets/train/prepare.h"

namespace rankstream::training {

/// Scores a network on its training rows, from the pass that takes its loss.
class TrainingScore {
 public:
  TrainingScore(const EncodedRows& rows, Communicator& processes);

  [[nodiscard]] ScoreListener listener();
  /// Unset unless every process has heard all of its rows.
  [[nodiscard]] std::optional<Score> finish(Warnings& warnings);

 private:
  const EncodedRows& rows_;
  Communicator& processes_;
  model::Scorer scorer_;
  std::size_t heard_ = 0;
};

}  // namespace rankstream::training
