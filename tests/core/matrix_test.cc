#include "core/matrix.h"

#include <algorithm>
#include <cstdint>

#include "support/support.h"

namespace rankstream {
namespace {

TEST(Matrix, IsZeroAndAlignedAtEverySize) {
  for (const std::size_t rows : {1, 100, 5000, 150'000}) {
    for (int again = 0; again < 2; ++again) {
      FloatMatrix matrix(rows, 100);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(matrix.view().data) % 64, 0);
      EXPECT_EQ(std::ranges::count(matrix.storage(), 0.0F), rows * 112);
      std::ranges::fill(matrix.storage(), 1.0F);
    }
  }
}

using MatrixSums = test::EachTarget;

// With x = i + j and y = j, both results are sums of powers.
TEST_P(MatrixSums, TouchOnlyTheirColumns) {
  for (std::size_t n = 1; n < 40; ++n) {
    FloatMatrix x(2, 41);
    FloatMatrix y(2, 41);
    for (std::size_t j = 0; j < 41; ++j) {
      x(0, j) = y(0, j) = y(1, j) = static_cast<float>(j);
      x(1, j) = static_cast<float>(j + 1);
    }
    const View own = x.view().column_range(1, n);
    EXPECT_EQ(dot(own, y.view().column_range(1, n)), n * (n + 1) * (4 * n + 5) / 6);
    blend(2, own, 3, y.view().column_range(1, n));
    for (std::size_t j = 0; j < 41; ++j) ASSERT_EQ(x(1, j), j >= 1 && j <= n ? 5 * j + 2 : j + 1);
  }
}

RANKSTREAM_ON_EACH_TARGET(MatrixSums);

}  // namespace
}  // namespace rankstream
