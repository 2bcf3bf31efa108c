#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "nets/train/descent.h"

namespace rankstream::training {

/// For rows that are nearly all zeros. The first layer's gradient is zero but in the rows of the
/// batch's entries, so a step touches those alone. The other weights take their usual steps.
///
/// Each feature belongs to one thread, which both multiplies by its weights and updates them. So
/// they are fetched from memory once in a step, and never pass between cores.
class SparseDescent final : public Stepper {
 public:
  /// `state` must outlive it.
  SparseDescent(const TrainContext& context, const backprop::Examples& examples,
                const State& state);

  double differentiate(const model::Parameters& parameters, Rows rows) override;
  void update(const kernels::Update& rule, double rate, model::Parameters& parameters,
              State& state) override;

  /// What the sparse features and the rest of the network hand each other, by row of the batch.
  struct Tape {
    std::size_t first = 0;  ///< Of the batch's `Rows`.
    std::size_t rows = 0;
    std::vector<const encode::RowBlock*> blocks = {};
    std::vector<std::span<const kernels::Entry>> entries = {};
    std::vector<FloatMatrix> sums = {};  ///< Of each thread's features, in the first layer.
    FloatMatrix deltas = {};
  };

 private:
  /// One thread's features, with the batch's entries sorted by them.
  struct alignas(64) Part {
    std::vector<std::pair<std::uint32_t, kernels::Entry>> own;  ///< Each with its feature.
    std::vector<std::uint32_t> features;
    std::vector<std::uint32_t> starts;
    std::vector<kernels::Entry> entries;
    std::vector<float> owed;
    FloatMatrix gradients;

    [[nodiscard]] kernels::FeatureEntries grouped() const {
      return {features, starts.data(), entries.data()};
    }
  };

  void load(Rows rows);
  void group_entries(std::size_t part);
  void multiply(std::size_t part, ConstView weights);
  void share_tape();

  const TrainContext& context_;
  const State& state_;
  Tape tape_;
  std::unique_ptr<encode::RowSource> taped_;
  Descent rest_;
  std::vector<std::vector<std::unique_ptr<encode::RowBlock>>> blocks_;  ///< Of each shard.
  std::vector<kernels::Entry> received_;  ///< The entries of all processes.
  std::vector<Part> parts_;
  std::vector<std::uint32_t> places_;  ///< For sorting: a count for each feature, 0 between steps.
};

/// The weights that take their usual steps, which is the shape of a sparse run's moments.
[[nodiscard]] model::Parameters densely_updated(const TrainContext& context,
                                                const model::Parameters& parameters);

/// The state's dense weights, with the decay that their rows still owe.
[[nodiscard]] model::Parameters caught_up(const TrainContext& context, const State& state);
/// The same in place. Later steps would round otherwise than they would have.
void catch_up(const TrainContext& context, State& state);

}  // namespace rankstream::training
