#include "table/arrow_cells.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace rankstream::table {
namespace {

TEST(ArrowCells, GiveUtcAndTheOffsetOfTheirZone) {
  // New York's clocks went forward on 2021-03-14, at 07:00 UTC.
  constexpr std::int64_t change = 1'615'705'200;
  const std::array<std::int64_t, 3> seconds{change - 1, change, change - 1};
  std::array<const void*, 2> buffers{nullptr, seconds.data()};
  const ArrowArray array{.length = 3, .n_buffers = 2, .buffers = buffers.data()};
  const ArrowSchema zoned{.format = "tss:America/New_York"};
  const ArrowCells cells(zoned, array);
  EXPECT_EQ(cells.utc_offset(0), -5.0 / 24);
  EXPECT_EQ(cells.utc_offset(1), -4.0 / 24);
  EXPECT_EQ(cells.utc_offset(2), -5.0 / 24);
  double days = 0;
  cells.numbers({1, 1}, &days, 1);
  EXPECT_EQ(days, change / 86400.0);
  EXPECT_EQ(ArrowCells({.format = "tss:+05:45"}, array).utc_offset(0), 5.75 / 24);
  EXPECT_TRUE(std::isnan(ArrowCells({.format = "tss:"}, array).utc_offset(0)));
  EXPECT_TRUE(std::isnan(ArrowCells({.format = "l"}, array).utc_offset(0)));
}

}  // namespace
}  // namespace rankstream::table
