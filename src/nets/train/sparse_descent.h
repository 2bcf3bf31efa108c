#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "nets/train/descent.h"

namespace rankstream::training {

/// For rows that are nearly all zeros. The first layer's gradient is zero but in the rows of the
/// batch's entries, so a step touches those alone. The other weights take their usual steps.
class SparseDescent final : public Stepper {
 public:
  /// `state` must outlive it.
  SparseDescent(const TrainContext& context, const backprop::Examples& examples,
                const State& state);

  double differentiate(const model::Parameters& parameters, Rows rows) override;
  void update(const kernels::Update& rule, double rate, model::Parameters& parameters,
              State& state) override;

  /// For each row of the batch, its entries and its first layer's deltas.
  struct Tape {
    std::size_t first = 0;  ///< Of the batch's `Rows`.
    std::size_t rows = 0;
    std::vector<std::vector<kernels::Entry>> entries = {};
    FloatMatrix deltas = {};
  };

 private:
  /// One thread's features, with the batch's entries sorted by them.
  struct alignas(64) Part {
    std::vector<std::pair<std::uint32_t, kernels::Entry>> own;  ///< Each with its feature.
    std::vector<std::uint32_t> features;
    std::vector<std::uint32_t> ends;
    std::vector<kernels::Entry> entries;
    FloatMatrix gradient;
  };

  void share_tape();
  void group_entries(std::size_t part);

  const TrainContext& context_;
  Tape tape_;
  std::unique_ptr<encode::RowSource> taped_;
  Descent rest_;
  std::vector<Part> parts_;
  std::vector<std::uint32_t> places_;  ///< For sorting: a count for each feature, 0 between steps.
};

/// The weights that take their usual steps, which is the shape of a sparse run's moments.
[[nodiscard]] model::Parameters densely_updated(const TrainContext& context,
                                                const model::Parameters& parameters);

/// The state's dense weights, with the decay that their rows still owe.
[[nodiscard]] model::Parameters caught_up(const TrainContext& context, const State& state);

}  // namespace rankstream::training
