#include "infer/scale.h"

#include <algorithm>
#include <cmath>

#include "kernels/sparse.h"

namespace rankstream::infer {
namespace {

// A numeric column that varies and is no indicator.
struct Measure {
  std::size_t column;
  spec::Summary summary;
};

double quantile(std::vector<double> values, double share) {
  const auto place = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + place);
  return values[static_cast<std::size_t>(place)];
}

// A pixel in a corner is nearly always blank. Its deviation is small, but its unit is the same.
bool is_rarely_active(const spec::Summary& column) {
  return column.highest - column.lowest > 14 * column.deviation;
}

// Neighbouring pixels or bands rise and fall together. This is their median correlation.
double likeness(const spec::Subset& training, const std::vector<Measure>& measures,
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

}  // namespace

// A column in another unit shows as a jump in the deviations, and shared scaling would silence or
// amplify it. Without one, pixels and spectra are known by their neighbours, and embeddings by
// deviations so even that sharing one does no harm.
Scale choose_scale(const spec::Subset& training, const std::vector<std::size_t>& columns,
                   const std::vector<spec::Summary>& summaries, Communicator& processes) {
  std::vector<Measure> measures;
  for (const std::size_t j : columns) {
    if (!summaries[j].indicator && summaries[j].deviation > 0 && !summaries[j].is_only_rounding())
      measures.push_back({j, summaries[j]});
  }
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
    const auto [quiet, loud] = std::ranges::minmax(measures[j - 1].summary, measures[j].summary, {},
                                                   &spec::Summary::deviation);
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

bool is_mostly_zero(const spec::Subset& training, Communicator& processes) {
  const table::Table& table = training.table;
  if (table.sparse) return table.is_mostly_empty();
  if (table.images || table.width() < table::narrowest_sparse) return false;
  const std::size_t sampled = std::min<std::size_t>(training.rows.size(), 256);
  table::RowReader reader(table);
  std::vector<double> unused;
  std::vector<std::uint32_t> places;
  std::size_t entries = 0;
  for (std::size_t i = 0; i < sampled; ++i) {
    const auto row = std::span(training.rows).subspan(i * training.rows.size() / sampled, 1);
    if (!processes.own(table.rows()).contains(row[0])) continue;
    reader.load(row);
    kernels::find_nonzero(reader.cells(0, unused), table.width(), places);
    entries += places.size();
  }
  return processes.total(entries) * table::cells_per_entry < sampled * table.width();
}

}  // namespace rankstream::infer
