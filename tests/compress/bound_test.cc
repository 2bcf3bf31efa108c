#include "compress/bound.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "support/support.h"

namespace rankstream::compressing {
namespace {

std::vector<double> counting(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.rbegin(), values.rend(), 1);
  return values;
}

// The sizes at which the largest, the second and the third largest of a sample become a 95/95 bound
// are those of Wilks's tables.
TEST(Bound, FollowsWilks) {
  EXPECT_EQ(rows_needed(0.95, 0.05), 59);
  EXPECT_EQ(rows_needed(0.99, 0.05), 299);
  for (const auto& [rows, rank] : {std::pair{59, 59}, {92, 92}, {93, 92}, {123, 122}, {124, 122}})
    EXPECT_EQ(bound_of(counting(rows), 0.95, 0.05), rank) << rows;
}

// A uniform deviation is its own coverage.
TEST(Bound, FallsShortAsOftenAsItsRiskAllows) {
  test::Dice dice(1);
  constexpr int runs = 4000;
  int short_runs = 0;
  for (int run = 0; run < runs; ++run) {
    std::vector<double> deviations(2000);
    for (double& deviation : deviations)
      deviation = std::erfc(dice.normal() / std::numbers::sqrt2) / 2;
    short_runs += bound_of(deviations, 0.9, 0.05) < 0.9 ? 1 : 0;
  }
  EXPECT_NEAR(short_runs, 0.045 * runs, 0.012 * runs);
}

}  // namespace
}  // namespace rankstream::compressing
