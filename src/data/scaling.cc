#include "data/scaling.h"

#include <algorithm>
#include <cmath>

namespace rankstream::data {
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

}  // namespace

// Pixels, spectra and embeddings vary alike from one column to the next, and none stands far out.
// A column in another unit shows as a jump, and shared scaling would silence or amplify it.
Scale choose_scale(const std::vector<Summary>& columns, bool images) {
  constexpr std::size_t many = 32;
  constexpr double usual_jump = 1.5;
  constexpr double largest_jump = 10;
  std::vector<double> deviations;
  std::vector<double> jumps;
  const Summary* previous = nullptr;
  bool other_unit = false;
  for (const Summary& column : columns) {
    if (column.indicator || column.deviation == 0) continue;
    deviations.push_back(column.deviation);
    if (previous != nullptr) {
      const auto [quiet, loud] = std::ranges::minmax(*previous, column, {}, &Summary::deviation);
      jumps.push_back(loud.deviation / quiet.deviation);
      other_unit = other_unit || (jumps.back() > largest_jump && !is_rarely_active(quiet));
    }
    previous = &column;
  }
  if (deviations.size() < many) return Scale::standard;
  const bool alike = !other_unit && quantile(jumps, 0.5) < usual_jump &&
                     quantile(deviations, 1) < largest_jump * quantile(deviations, 0.9);
  return images || alike ? Scale::shared : Scale::standard;
}

void fit_scale(const std::vector<Summary>& columns, Scale scale, std::vector<double>& offset,
               std::vector<double>& factor) {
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

}  // namespace rankstream::data
