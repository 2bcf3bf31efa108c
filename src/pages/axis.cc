#include "pages/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "io/date.h"

namespace rankstream::pages {
namespace {

// 1, 2 or 5 times a power of ten, for about five intervals.
double round_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 5)));
  const double ratio = span / 5 / power;
  if (ratio > 7) return 10 * power;
  if (ratio > 3) return 5 * power;
  return ratio > 1.4 ? 2 * power : power;
}

}  // namespace

Axis::Axis(Kind kind, double first_pixel, double last_pixel)
    : kind_(kind), first_pixel_(first_pixel), last_pixel_(last_pixel) {
  if (kind == Kind::from_zero || kind == Kind::whole_from_zero) include(0);
}

bool Axis::admits(double value) const {
  return std::abs(value) < 1e305 && (kind_ != Kind::logarithmic || value > 0);
}

void Axis::include(double value) {
  if (!admits(value)) return;
  if (kind_ == Kind::logarithmic) value = std::log10(value);
  low_ = std::min(low_, value);
  high_ = std::max(high_, value);
}

void Axis::settle(double margin) {
  if (low_ > high_) low_ = high_ = 0;
  const bool floored = low_ == 0 && (kind_ == Kind::from_zero || kind_ == Kind::whole_from_zero);
  const bool flat = high_ - low_ <= 1e-13 * std::abs(high_) + 1e-300;
  const double extra = flat ? std::max(std::abs(high_) / 100, 1.0) : margin * (high_ - low_);
  if (!floored) low_ -= extra;
  high_ += extra;
}

double Axis::pixel(double value) const {
  if (kind_ == Kind::logarithmic) value = std::log10(value);
  return first_pixel_ + (value - low_) / (high_ - low_) * (last_pixel_ - first_pixel_);
}

std::vector<Axis::Tick> Axis::even_ticks(double low, double high) const {
  double step = round_step(high - low);
  if (kind_ == Kind::whole || kind_ == Kind::whole_from_zero) step = std::max(step, 1.0);
  const double size = std::max(std::abs(low), std::abs(high));
  const int digits = std::clamp(static_cast<int>(std::log10(size / step)) + 2, 6, 17);
  std::vector<Tick> found;
  const double first = std::ceil(low / step - 1e-9);
  for (int k = 0; k < 12 && (first + k) * step <= high + 1e-9 * step; ++k) {
    const double value = (first + k) * step + 0.0;  // Adding 0 turns -0 into 0.
    if (admits(value)) found.push_back({pixel(value), fmt::format("{:.{}g}", value, digits)});
  }
  return found;
}

// Values are days since 1970. Ticks fall on the starts of years, months, days or hours.
std::vector<Axis::Tick> Axis::date_ticks() const {
  using std::chrono::sys_days;
  const double span = high_ - low_;
  std::vector<Tick> found;
  if (span < 100) {
    const double step = span > 2 ? std::ceil(span / 4) : std::ceil(span * 8) / 24;
    for (int k = 0; k < 6 && (std::ceil(low_ / step) + k) * step <= high_; ++k) {
      const double day = (std::ceil(low_ / step) + k) * step;
      found.push_back({pixel(day), span > 2 ? io::format_date(day)
                                            : io::format_time(day + 1e-7).substr(0, 16)});
    }
    return found;
  }
  const bool years = span > 3 * 365;
  const auto months =
      static_cast<int>(years ? 12 * std::ceil(span / 365 / 6) : std::ceil(span / 150));
  const std::chrono::year_month_day first{sys_days(std::chrono::days(static_cast<int>(low_)))};
  for (auto month = first.year() / 1;; month += std::chrono::months(months)) {
    const auto day = static_cast<double>(sys_days(month / 1).time_since_epoch().count());
    if (day > high_) return found;
    if (day >= low_) found.push_back({pixel(day), io::format_date(day).substr(0, years ? 4 : 7)});
  }
}

std::vector<Axis::Tick> Axis::ticks() const {
  if (kind_ == Kind::date && low_ > -700'000 && high_ < 2'900'000) {
    if (std::vector<Tick> dates = date_ticks(); !dates.empty()) return dates;
  }
  if (kind_ != Kind::logarithmic) return even_ticks(low_, high_);
  if (high_ - low_ < 0.9) return even_ticks(std::pow(10, low_), std::pow(10, high_));
  const int stride = static_cast<int>(std::ceil((high_ - low_) / 7));
  std::vector<Tick> found;
  for (auto power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    for (const int digit : {1, 2, 5}) {
      const double place = power + std::log10(digit);
      if (place < low_ || place > high_ || power % stride != 0 || (digit > 1 && high_ - low_ > 2.6))
        continue;
      found.push_back({pixel(std::pow(10, place)), fmt::format("{:.3g}", std::pow(10, place))});
    }
  }
  return found;
}

}  // namespace rankstream::pages
