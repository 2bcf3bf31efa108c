#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "io/json.h"
#include "io/safetensors.h"
#include "migrate/migrate.h"
#include "nets/train/pilot.h"
#include "nets/train/state.h"

namespace rankstream::training {

/// The `settings` and `data` that must be the same for a run to go on from a checkpoint. It reads
/// every training row once.
[[nodiscard]] io::Json identify(const TrainContext& context, const EncodedRows& prepared,
                                const model::Parameters& start);

[[nodiscard]] io::TensorFile pack_checkpoint(const io::Json& identity, const State& state,
                                             const TrainContext& context, bool finished);

/// A checkpoint as read from its file.
class Checkpoint {
 public:
  Checkpoint(io::TensorFile file, std::string source);

  /// How many parts the run cut its work into. Keeping that number keeps its rounding, whatever
  /// the number of threads now. 0 if it had another number of processes, which rounds anew anyway.
  [[nodiscard]] std::size_t parts(std::size_t processes) const {
    return processes == processes_ ? parts_ : 0;
  }

  [[nodiscard]] bool is_finished() const { return finished_; }

  /// Set if an earlier release began the run.
  std::optional<migrate::EarlierRun> earlier;
  /// Automatic precision stays as it began, even on another processor.
  void keep_precision(TrainSettings& settings) const;

  /// The one that its trial runs chose, or else the first.
  [[nodiscard]] Regime regime_among(const std::vector<Regime>& regimes) const;

  /// Refuses, saying what differs, unless the checkpoint was made by the run that `job` describes.
  [[nodiscard]] State restore(const TrainContext& context, const io::Json& identity) const;

 private:
  io::TensorFile file_;
  std::string source_;
  io::Json settings_;
  std::size_t parts_ = 0;
  std::size_t processes_ = 1;
  bool finished_ = false;
};

}  // namespace rankstream::training
