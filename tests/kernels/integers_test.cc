#include "kernels/integers.h"

#include <cmath>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

class Integers : public test::EachTarget {
 protected:
  // The largest error of an entry, over what rounding b to its column's unit can explain.
  double worst_error(const std::vector<std::uint8_t>& a, const FloatMatrix& b) {
    const std::size_t rows = a.size() / b.rows();
    const FloatMatrix bias = dice_.matrix(1, b.columns());
    const IntegerMatrix whole(b);
    FloatMatrix packed(rows, whole.words.rows());
    for (std::size_t i = 0; i < rows; ++i)
      whole.pack(std::span(a).subspan(i * b.rows(), b.rows()), packed.view().row(i));
    FloatMatrix c(rows, b.columns());
    multiply_bytes(packed, whole, bias.view().data, c);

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

TEST_P(Integers, MultiplyBytesAsAPlainLoopDoes) {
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

TEST_P(Integers, MultiplyAMatrixOfEightBitsWithoutMoreRounding) {
  for (const std::size_t depth : {1, 3, 4, 33, 785}) {
    const FloatMatrix fine = dice_.matrix(depth, 35);
    const FloatMatrix coarse = round_to_bytes(fine);
    for (std::size_t j = 0; j < 35; ++j) {
      float peak = 0;
      for (std::size_t k = 0; k < depth; ++k) peak = std::max(peak, std::abs(fine(k, j)));
      for (std::size_t k = 0; k < depth; ++k) {
        ASSERT_NEAR(coarse(k, j), fine(k, j), peak / 253);
        ASSERT_NEAR(std::remainder(127 * coarse(k, j) / peak, 1), 0, 1e-4);
      }
    }
    std::vector<std::uint8_t> a(131 * depth);
    for (std::uint8_t& cell : a) cell = static_cast<std::uint8_t>(dice_.below(256));
    EXPECT_LT(worst_error(a, coarse), 1.02) << depth;

    const IntegerMatrix whole(coarse);
    EXPECT_EQ(whole.per_word, has_byte_products() ? 4 : 2);
    double sum = 0;
    for (std::size_t k = 0; k < depth; ++k) sum += -2.0 * coarse(k, 34);
    EXPECT_NEAR(whole.times(std::vector(depth, -2.0))(0, 34), sum, 0.01);
  }
}

// The largest error of an entry, over the lengths of its row and its column.
double worst_int16_error(test::Dice& dice, std::size_t rows, std::size_t columns, std::size_t depth,
                         bool transposed) {
  FloatMatrix stored = transposed ? dice.matrix(depth, rows + 1) : dice.matrix(rows, depth + 1);
  const View a = stored.view().column_range(1, stored.columns() - 1);  // Not aligned.
  FloatMatrix b = dice.matrix(depth, columns);
  const auto left = [&](std::size_t i, std::size_t k) -> float& {
    return transposed ? a(k, i) : a(i, k);
  };
  for (std::size_t k = 0; k < depth; ++k) {
    for (std::size_t i = 0; i < rows; i += 2) left(i, k) *= 1e6F;
    for (std::size_t j = 0; j < columns; j += 3) b(k, j) *= 1e-5F;
  }
  const FloatMatrix bias = dice.matrix(1, columns);
  const FloatMatrix addend = dice.matrix(rows, columns);
  FloatMatrix c = addend;
  multiply_int16(a, transposed, b, c, {bias.view().data, c, 0.5F, Finish::relu});

  double worst = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      double sum = bias(0, j) + 0.5 * addend(i, j);
      double row = 0;
      double column = 0;
      for (std::size_t k = 0; k < depth; ++k) {
        sum += double{left(i, k)} * b(k, j);
        row += std::pow(left(i, k), 2);
        column += std::pow(b(k, j), 2);
      }
      const double size = std::sqrt(row * column) + 0.01;
      worst = std::max(worst, std::abs(c(i, j) - std::max(sum, 0.0)) / size);
    }
  }
  return worst;
}

TEST_P(Integers, Int16ProductsAgreeWithAPlainLoopWhateverTheSizesOfRowsAndColumns) {
  bool transposed = false;
  for (const std::size_t rows : {1, 3, 7, 16, 47, 131}) {
    for (const std::size_t columns : {1, 9, 16, 50, 131}) {
      for (const std::size_t depth : {0, 1, 5, 16, 33, 257, 785}) {
        transposed = !transposed;
        ASSERT_LT(worst_int16_error(dice_, rows, columns, depth, transposed), 1e-4)
            << rows << " x " << depth << " x " << columns;
      }
    }
  }
}

TEST_P(Integers, Int16ProductsNeitherOverflowNorHideDivergence) {
  FloatMatrix a(3, 5000);
  FloatMatrix b(5000, 2);
  fill(a, -3);
  fill(b, 2);
  a(1, 77) = NAN;
  a(2, 4999) = INFINITY;
  FloatMatrix c(3, 2);
  multiply_int16(a, false, b, c, {});
  EXPECT_NEAR(c(0, 1), -30000, 100);
  EXPECT_FALSE(std::isfinite(c(1, 0)));
  EXPECT_FALSE(std::isfinite(c(2, 0)));
}

TEST_P(Integers, DoNotOverflowWhenEveryTermIsTheLargest) {
  FloatMatrix b(20000, 3);
  for (std::size_t k = 0; k < b.rows(); ++k) {
    b(k, 0) = 1e20F;
    b(k, 1) = -0.3F;
  }
  EXPECT_LT(worst_error(std::vector<std::uint8_t>(30 * b.rows(), 255), b), 1.02);
}

RANKSTREAM_ON_EACH_TARGET(Integers);

}  // namespace
}  // namespace rankstream::kernels
