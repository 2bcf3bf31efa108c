#include "kernels/bytes.h"

#include <cmath>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

class Bytes : public test::EachTarget {
 protected:
  // The largest error of an entry, over what rounding b to its column's unit can explain.
  double worst_error(const std::vector<std::uint8_t>& a, const FloatMatrix& b) {
    const std::size_t rows = a.size() / b.rows();
    const FloatMatrix bias = dice_.matrix(1, b.columns());
    FloatMatrix pairs(rows, divide_up(b.rows(), 2));
    for (std::size_t i = 0; i < rows; ++i)
      widen_bytes(&a[i * b.rows()], b.rows(), pairs.view().row(i));
    FloatMatrix c(rows, b.columns());
    multiply_bytes(pairs, IntegerMatrix(b), bias.view().data, c);

    double worst = 0;
    for (std::size_t j = 0; j < b.columns(); ++j) {
      double peak = 0;
      double total = 0;
      for (std::size_t k = 0; k < b.rows(); ++k) {
        peak = std::max<double>(peak, std::abs(b(k, j)));
        total += std::abs(b(k, j));
      }
      const double half_unit = std::max(peak / 32767, total / 0x1p22) / 2;
      for (std::size_t i = 0; i < rows; ++i) {
        double sum = bias(0, j);
        double allowed = 1e-6;
        for (std::size_t k = 0; k < b.rows(); ++k) {
          sum += a[i * b.rows() + k] * double{b(k, j)};
          allowed += a[i * b.rows() + k] * half_unit;
        }
        worst = std::max(worst, std::abs(c(i, j) - sum) / allowed);
      }
    }
    return worst;
  }

  test::Dice dice_{2};
};

TEST_P(Bytes, MultiplyAsAPlainLoopDoes) {
  for (const std::size_t rows : {1, 5, 13, 40, 131}) {
    for (const std::size_t depth : {1, 2, 31, 32, 33, 785}) {
      for (const std::size_t columns : {1, 16, 17, 100}) {
        std::vector<std::uint8_t> a(rows * depth);
        for (std::uint8_t& cell : a) cell = static_cast<std::uint8_t>(dice_.below(256));
        ASSERT_LT(worst_error(a, dice_.matrix(depth, columns)), 1.02)
            << rows << " x " << depth << " x " << columns;
      }
    }
  }
}

TEST_P(Bytes, DoNotOverflowWhenEveryTermIsTheLargest) {
  FloatMatrix b(20000, 3);
  for (std::size_t k = 0; k < b.rows(); ++k) {
    b(k, 0) = 1e20F;
    b(k, 1) = -0.3F;
  }
  EXPECT_LT(worst_error(std::vector<std::uint8_t>(30 * b.rows(), 255), b), 1.02);
}

RANKSTREAM_ON_EACH_TARGET(Bytes);

}  // namespace
}  // namespace rankstream::kernels
