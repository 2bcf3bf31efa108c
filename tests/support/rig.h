#pragma once

#include <atomic>
#include <memory>

#include "nets/train/state.h"
#include "nets/train/trainer.h"
#include "support/oracle.h"

namespace rankstream::test {

/// Counts the rows that are read from a source.
class CountingSource final : public encode::RowSource {
 public:
  explicit CountingSource(ConstView rows) : rows_(rows) {}

  [[nodiscard]] std::size_t rows() const override { return rows_.rows; }
  [[nodiscard]] std::size_t features() const override { return rows_.columns; }
  [[nodiscard]] std::unique_ptr<encode::RowBlock> open(std::size_t capacity) const override;
  [[nodiscard]] std::size_t reads() const { return reads_; }

 private:
  ConstView rows_;
  mutable std::atomic<std::size_t> reads_ = 0;
};

/// A trainer with all that it needs, on a sample as it is.
class Rig {
 public:
  /// The shape of the network and the task are taken from `start`.
  Rig(const Sample& sample, const std::vector<Layer>& start, const TrainSettings& settings);

  void advance(std::size_t steps = 1) { trainer->advance(steps, batches); }
  [[nodiscard]] const training::State& state() const { return trainer->state(); }
  [[nodiscard]] oracle::Net weights() const;

  CountingSource source;
  objective::Targets targets;
  ThreadPool pool{2};
  Communicator processes;
  training::TrainContext context;
  training::BatchSchedule batches = training::shuffled_batches(context);
  std::optional<training::Trainer> trainer;
};

}  // namespace rankstream::test
