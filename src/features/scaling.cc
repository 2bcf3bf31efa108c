#include "features/scaling.h"

#include <algorithm>
#include <cmath>

namespace rankstream::features {
namespace {

double quantile(std::vector<double> values, double share) {
  const auto place = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + place);
  return values[static_cast<std::size_t>(place)];
}

// A pixel in a corner is nearly always blank. Its deviation is small, but its unit is the same.
bool is_rarely_active(const Summary& column) {
  return column.highest - column.lowest > 14 * column.deviation;
}

// Neighbouring pixels or bands rise and fall together. This is their median correlation.
double likeness(const Subset& training, const std::vector<Measure>& measures,
                Communicator& processes) {
  const std::size_t pairs = std::min<std::size_t>(measures.size() - 1, 256);
  const std::size_t rows = std::min<std::size_t>(training.rows.size(), 400);
  std::vector<double> sums(3 * pairs);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t row = training.rows[i * training.rows.size() / rows];
    if (!processes.own(training.table.rows()).contains(row)) continue;
    const auto centered = [&](const Measure& measure) {
      const double cell = training.table.at(row, measure.column);
      const bool within = cell >= measure.summary.lowest && cell <= measure.summary.highest;
      return !within ? 0 : (cell - measure.summary.mean) / measure.summary.deviation;
    };
    for (std::size_t k = 0; k < pairs; ++k) {
      const std::size_t j = k * (measures.size() - 1) / pairs;
      const double a = centered(measures[j]);
      const double b = centered(measures[j + 1]);
      sums[3 * k] += a * b;
      sums[3 * k + 1] += a * a;
      sums[3 * k + 2] += b * b;
    }
  }
  processes.sum(sums);
  std::vector<double> correlations(pairs);
  for (std::size_t k = 0; k < pairs; ++k) {
    const double scale = std::sqrt(sums[3 * k + 1] * sums[3 * k + 2]);
    if (scale > 0) correlations[k] = sums[3 * k] / scale;
  }
  return quantile(correlations, 0.5);
}

// Only a column that is mostly not zero can have a mean beyond its deviation. The others keep their
// zeros and their sizes, but come within 1. If all are far smaller than that, they grow alike.
void fit_sparse_scale(const std::vector<Summary>& columns, std::vector<double>& offset,
                      std::vector<double>& factor) {
  const auto is_full = [](const Summary& column) {
    return !column.indicator && std::abs(column.mean) > column.deviation;
  };
  const auto peak = [](const Summary& column) { return std::max(column.highest, -column.lowest); };
  double unit = 0;
  for (const Summary& column : columns) unit = std::max(unit, is_full(column) ? 0 : peak(column));
  constexpr double small = 0.25;
  if (unit >= small || unit <= 1 / largest_input) unit = 1;
  offset.assign(columns.size(), 0);
  factor.assign(columns.size(), 1);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const bool full = is_full(columns[j]);
    const double size = full ? columns[j].deviation : std::max(unit, peak(columns[j]));
    if (full) offset[j] = columns[j].mean;
    if (size > 1 / largest_input) factor[j] = 1 / size;
  }
}

}  // namespace

// A column in another unit shows as a jump in the deviations, and shared scaling would silence or
// amplify it. Without one, pixels and spectra are known by their neighbours, and embeddings by
// deviations so even that sharing one does no harm.
Scale choose_scale(const Subset& training, const std::vector<Measure>& measures,
                   Communicator& processes) {
  constexpr std::size_t many = 32;
  constexpr std::size_t embedding = 128;
  constexpr double usual_jump = 1.5;
  constexpr double largest_jump = 10;
  constexpr double even = 3;
  if (measures.size() < many) return Scale::standard;
  // Bytes on several axes are pixels, whose borders may be far quieter than their neighbours.
  const bool pixels = training.table.images &&
                      std::holds_alternative<const std::uint8_t*>(training.table.cells.data);
  std::vector<double> deviations{measures[0].summary.deviation};
  std::vector<double> jumps;
  for (std::size_t j = 1; j < measures.size(); ++j) {
    deviations.push_back(measures[j].summary.deviation);
    const auto [quiet, loud] =
        std::ranges::minmax(measures[j - 1].summary, measures[j].summary, {}, &Summary::deviation);
    jumps.push_back(loud.deviation / quiet.deviation);
    if (jumps.back() > largest_jump && !is_rarely_active(quiet) && !pixels) return Scale::standard;
  }
  if (pixels && quantile(jumps, 0.5) < usual_jump) return Scale::shared;
  if (quantile(jumps, 0.5) >= usual_jump ||
      quantile(deviations, 1) >= largest_jump * quantile(deviations, 0.9)) {
    return Scale::standard;
  }
  const double tail = measures.size() >= embedding ? 0.1 : 0;
  const bool alike = quantile(deviations, 1 - tail) <= even * quantile(deviations, tail) ||
                     likeness(training, measures, processes) > 0.4;
  return alike ? Scale::shared : Scale::standard;
}

double handy_mean(const Summary& column) {
  const double rounded = static_cast<float>(column.mean);
  return std::abs(rounded - column.mean) <= 1e-5 * column.deviation ? rounded : column.mean;
}

void fit_scale(const std::vector<Summary>& columns, Scale scale, std::vector<double>& offset,
               std::vector<double>& factor) {
  if (scale == Scale::sparse) {
    fit_sparse_scale(columns, offset, factor);
    return;
  }
  double variance = 0;
  double count = 0;
  for (const Summary& column : columns) {
    if (column.indicator) continue;
    variance += column.deviation * column.deviation;
    ++count;
  }
  const double pooled = count > 0 ? std::sqrt(variance / count) : 0;
  offset.assign(columns.size(), 0);
  factor.assign(columns.size(), 1);
  for (std::size_t j = 0; j < columns.size() && scale != Scale::none; ++j) {
    if (columns[j].indicator) continue;
    const double deviation = scale == Scale::shared ? pooled : columns[j].deviation;
    offset[j] = columns[j].mean;
    factor[j] = deviation > 1 / largest_input ? 1 / deviation : 1;
  }
}

}  // namespace rankstream::features
