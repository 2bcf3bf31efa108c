#include "linalg/subspace.h"

#include <cmath>
#include <numbers>

#include "support/support.h"

namespace rankstream::linalg {
namespace {

double overlap(ConstView a, std::size_t j, ConstView b, std::size_t k) {
  double sum = 0;
  for (std::size_t i = 0; i < a.rows; ++i) sum += double{a(i, j)} * b(i, k);
  return sum;
}

void expect_orthonormal(ConstView q) {
  for (std::size_t j = 0; j < q.columns; ++j) {
    for (std::size_t k = 0; k <= j; ++k) ASSERT_NEAR(overlap(q, j, q, k), j == k ? 1 : 0, 5e-6);
  }
}

// Sine waves are orthonormal in closed form.
FloatMatrix waves(std::size_t length, std::size_t count) {
  FloatMatrix q(length, count);
  const auto period = static_cast<double>(length + 1);
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t k = 0; k < count; ++k) {
      const double angle = std::numbers::pi * static_cast<double>((i + 1) * (k + 1)) / period;
      q(i, k) = static_cast<float>(std::sqrt(2 / period) * std::sin(angle));
    }
  }
  return q;
}

TEST(Subspace, FindsPlantedSingularVectors) {
  const std::vector<double> planted{8, 4, 0.5, 0.01};
  for (const auto& [rows, columns] : {std::pair{40U, 9U}, {9U, 40U}, {12U, 12U}}) {
    const FloatMatrix left = waves(rows, 4);
    const FloatMatrix right = waves(columns, 4);
    FloatMatrix a(rows, columns);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        for (std::size_t k = 0; k < 4; ++k)
          a(i, j) += static_cast<float>(planted[k] * left(i, k) * right(j, k));
      }
    }
    const Directions found = leading_directions(a, rows);
    expect_orthonormal(found.vectors);
    for (std::size_t k = 0; k < 4; ++k) {
      EXPECT_NEAR(found.values[k], planted[k], 1e-5);
      EXPECT_NEAR(std::abs(overlap(found.vectors, k, left, k)), 1, 1e-4);
    }
  }
}

// Column k is the first wave plus a little of wave k, so the waves are the answer, up to sign.
TEST(Subspace, StaysOrthonormalHoweverAlikeTheColumnsAre) {
  const FloatMatrix expected = waves(200, 24);
  for (const float little : {1.0F, 1e-2F, 1e-3F, 3e-4F, 1e-4F, 1e-5F, 1e-6F}) {
    FloatMatrix columns = expected;
    for (std::size_t i = 0; i < columns.rows(); ++i) {
      for (std::size_t k = 1; k < columns.columns(); ++k)
        columns(i, k) = expected(i, 0) + little * expected(i, k);
    }
    const FloatMatrix q = orthonormalize(columns);
    expect_orthonormal(q);
    for (std::size_t k = 0; k < q.columns(); ++k)
      EXPECT_NEAR(std::abs(overlap(q, k, expected, k)), 1, 1e-5 + 1e-7 / little) << little;
  }
}

TEST(Subspace, CompletesZeroAndDependentColumns) {
  expect_orthonormal(orthonormalize(FloatMatrix(50, 37)));
  expect_orthonormal(leading_directions(FloatMatrix(20, 3), 7).vectors);
  const FloatMatrix basis = waves(30, 5);
  const FloatMatrix extended = extend_basis(basis, waves(30, 7));
  ASSERT_EQ(extended.columns(), 12);
  expect_orthonormal(extended);
  for (std::size_t i = 0; i < 30; ++i) EXPECT_EQ(extended(i, 4), basis(i, 4));
}

TEST(Subspace, TakesTheRankFromTheTolerance) {
  const std::vector<double> values{8, 4, 2, 1};  // The squares add up to 85.
  EXPECT_EQ(rank_for(values, 0), 4);
  EXPECT_EQ(rank_for(values, std::sqrt(1.1 / 85)), 3);
  EXPECT_EQ(rank_for(values, std::sqrt(4.9 / 85)), 3);
  EXPECT_EQ(rank_for(values, std::sqrt(5.1 / 85)), 2);
  EXPECT_EQ(rank_for(values, 1), 0);
}

}  // namespace
}  // namespace rankstream::linalg
