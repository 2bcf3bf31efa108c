#include "nets/optim/moment_policy.h"

#include <gtest/gtest.h>

#include <array>

namespace rankstream::optim::moments {
namespace {

TEST(MomentPolicy, TheCapIsTheLargestRankWithinAQuarterOfAdamsState) {
  for (const auto [rows, columns] : {std::array<std::size_t, 2>{128, 128}, {40, 900}, {768, 96}}) {
    const auto bytes = [&, m = rows, n = columns](std::size_t rank) {
      return 4 * rank * std::min(m, n) + 2 * (2 * rank * std::max(m, n)) + 4 * (m + n + 2);
    };
    const std::size_t cap = rank_cap(rows, columns, 1000);
    EXPECT_LE(4 * bytes(cap), 8 * rows * columns);
    EXPECT_GT(4 * bytes(cap + 4), 8 * rows * columns);
  }
  EXPECT_EQ(rank_cap(50257, 768, 64), 64U);
  EXPECT_EQ(rank_cap(1, 768, 64), 0U);
}

TEST(MomentPolicy, RanksFollowTheError) {
  const std::array<double, 9> squares{50, 20, 10, 10, 5, 2, 1, 1, 0.5};
  EXPECT_EQ(first_rank(squares, 100, 0.32), 4U);
  EXPECT_EQ(first_rank(squares, 100, 0.31), 8U);
  EXPECT_EQ(first_rank(squares, 100, 0.01), 9U);
  EXPECT_EQ(next_rank(8, 0.1, 0.1, 64), 8U);
  EXPECT_EQ(next_rank(8, 0.5, 0.1, 12), 12U);
  EXPECT_DOUBLE_EQ(error(16, 9), 0.6);
  EXPECT_EQ(error(0, 0), 0);
}

}  // namespace
}  // namespace rankstream::optim::moments
