#include "nets/stream/costs.h"

namespace rankstream::stream {
namespace {

// What work outside the products is worth in multiply-adds, from profiles of the kernels.
constexpr double per_loaded_cell = 12;
constexpr double per_unit = 14;
constexpr double per_loss = 900;
constexpr double per_updated_weight = 40;
constexpr double per_narrow_product = 0.6;  // Of 16-bit numbers, with their packing.

double padded(std::size_t count) { return static_cast<double>(round_up(count, vector_floats)); }

}  // namespace

Costs::Costs(const model::Parameters& dense, const TrainSettings& settings, bool integers)
    : features_(dense.weights(0).rows), integers_(integers) {
  const double product = settings.precision != StepPrecision::float32 ? per_narrow_product : 1;
  const double update = per_updated_weight / static_cast<double>(settings.batch_size);
  const double first_units = padded(dense.weights(0).columns);
  per_input_ = (2 * product + update) * first_units + per_loaded_cell;
  rest_ = per_loss + per_unit * first_units;
  for (std::size_t layer = 1; layer < dense.layers.size(); ++layer) {
    const ConstView weights = dense.weights(layer);
    rest_ += ((2 * product + update) * static_cast<double>(weights.rows) + per_unit) *
                 padded(weights.columns) +
             product * static_cast<double>(weights.columns) * padded(weights.rows);
  }
}

double Costs::product(std::size_t columns) const {
  return static_cast<double>(features_) * (padded(columns) + per_loaded_cell);
}

double Costs::projection(std::size_t columns) const {
  return product(columns) * (integers_ ? per_narrow_product : 1);
}

}  // namespace rankstream::stream
