// The arithmetic of core/matrix.h. Its loops are plain, and compiled once for each instruction set.

#include <array>
#include <cmath>

#include "core/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/matrix_sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankstream::HWY_NAMESPACE {
namespace {

void blend_rows(float keep, View to, float weight, ConstView from) {
  for (std::size_t i = 0; i < to.rows; ++i) {
    float* x = to.row(i);
    const float* y = from.row(i);
    for (std::size_t j = 0; j < to.columns; ++j) x[j] = keep * x[j] + weight * y[j];
  }
}

double dot_rows(ConstView a, ConstView b) {
  constexpr std::size_t ways = 16;  // Separate sums, which the compiler may keep in vectors.
  std::array<double, ways> sums{};
  double total = 0;
  for (std::size_t i = 0; i < a.rows; ++i) {
    const float* x = a.row(i);
    const float* y = b.row(i);
    std::size_t j = 0;
    for (; j + ways <= a.columns; j += ways) {
      for (std::size_t k = 0; k < ways; ++k) sums[k] += double{x[j + k]} * y[j + k];
    }
    for (; j < a.columns; ++j) total += double{x[j]} * y[j];
  }
  for (const double sum : sums) total += sum;
  return total;
}

}  // namespace
}  // namespace rankstream::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream {

HWY_EXPORT(blend_rows);
HWY_EXPORT(dot_rows);

void blend(float keep, View to, float weight, ConstView from) {
  HWY_DYNAMIC_DISPATCH(blend_rows)(keep, to, weight, from);
}

double dot(ConstView a, ConstView b) { return HWY_DYNAMIC_DISPATCH(dot_rows)(a, b); }

double norm(ConstView values) { return std::sqrt(dot(values, values)); }

}  // namespace rankstream
#endif
