#pragma once

#include <chrono>
#include <optional>

#include "core/warnings.h"
#include "nets/train/checkpoint.h"
#include "rankstream/train.h"

namespace rankstream::training {

using Clock = std::chrono::steady_clock;

/// A run's checkpoint file. The clock decides when it is written, which no result depends on.
/// The root alone touches the file, so the processes need not share a disk.
class Checkpointer {
 public:
  /// Refuses a path that cannot be written, and reads the file if the run is to resume.
  Checkpointer(std::optional<CheckpointOptions> options, Communicator& processes,
               Warnings& warnings);

  /// The checkpoint to go on from, until `open`.
  [[nodiscard]] std::optional<Checkpoint>& resumed() { return resumed_; }
  /// The state to go on from: the checkpoint's, or a new one with the weights `start`.
  [[nodiscard]] State open(const TrainContext& context, const EncodedRows& prepared,
                           model::Parameters start);

  /// Saves if enough time has passed since the last save.
  void tick(const State& state);
  /// Saves after the last step, or on cancelling.
  void close(const State& state, bool cancelled);

  [[nodiscard]] Clock::duration time_on_files() const { return time_on_files_; }

 private:
  void keep_unfinished_run();
  void save(const State& state, bool finished, bool last_chance);
  const io::Json& identity();

  std::optional<CheckpointOptions> options_;
  Communicator& processes_;
  Warnings& warnings_;
  bool has_saved_ = false;
  bool has_failed_ = false;
  std::optional<Checkpoint> resumed_;
  const TrainContext* context_ = nullptr;
  const EncodedRows* prepared_ = nullptr;
  model::Parameters start_;
  std::optional<io::Json> identity_;
  Clock::time_point due_;
  Clock::duration time_on_files_{};
};

}  // namespace rankstream::training
