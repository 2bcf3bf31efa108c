#include "kernels/product.h"

#include <cmath>
#include <limits>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

class Product : public test::EachTarget {
 protected:
  // The largest error of an entry, over what rounding its terms can explain.
  double worst_error(std::size_t rows, std::size_t columns, std::size_t depth, bool transposed,
                     Finish finish) {
    const FloatMatrix stored =
        transposed ? dice_.matrix(depth, rows + 1) : dice_.matrix(rows, depth + 1);
    const ConstView a = stored.view().column_range(1, stored.columns() - 1);  // Not aligned.
    const FloatMatrix b = dice_.matrix(depth, columns);
    const FloatMatrix bias = dice_.matrix(1, columns);
    const FloatMatrix addend = dice_.matrix(rows, columns);
    const FloatMatrix factor = dice_.matrix(rows, columns);
    FloatMatrix c = addend;
    (transposed ? multiply_transposed : multiply)(
        a, b, c, {bias.view().data, c, 0.5F, finish, factor}, precision_);

    double worst = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        double sum = bias(0, j) + 0.5 * addend(i, j);
        double size = std::abs(bias(0, j)) + std::abs(addend(i, j));
        for (std::size_t k = 0; k < depth; ++k) {
          const double term = rounded(transposed ? a(k, i) : a(i, k)) * rounded(b(k, j));
          sum += term;
          size += std::abs(term);
        }
        if (finish == Finish::relu) sum = std::max(sum, 0.0);
        if (finish == Finish::gate && factor(i, j) <= 0) sum = 0;
        if (finish == Finish::scale) sum *= factor(i, j);
        size *= (1 + std::abs(factor(i, j))) * std::numeric_limits<float>::epsilon();
        worst = std::max(worst, std::abs(c(i, j) - sum) / size);
      }
    }
    return worst;
  }

  // bfloat16 has eight significant bits.
  [[nodiscard]] double rounded(double x) const {
    if (precision_ == StepPrecision::float32) return x;
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    return std::ldexp(std::round(256 * fraction), exponent - 8);
  }

  void try_awkward_sizes();

  test::Dice dice_{1};
  StepPrecision precision_ = StepPrecision::float32;
};

void Product::try_awkward_sizes() {
  std::size_t turn = 0;
  for (const std::size_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 17, 25, 32, 47, 131}) {
    for (const std::size_t columns :
         {1, 3, 4, 7, 9, 15, 16, 17, 31, 33, 48, 50, 65, 100, 128, 131}) {
      for (const std::size_t depth : {0, 1, 10, 32, 34, 37, 39}) {
        ++turn;
        ASSERT_LT(
            worst_error(rows, columns, depth, turn % 3 == 0, static_cast<Finish>(turn / 5 % 4)), 4)
            << rows << " x " << depth << " x " << columns;
      }
    }
  }
  for (const std::size_t depth : {1030, 2048, 2049})
    EXPECT_LT(worst_error(7, 20, depth, false, Finish::relu), 4);
  // These are deep and tall enough to be taken in panels.
  for (const std::size_t rows : {24, 129, 300}) {
    for (const std::size_t depth : {65, 257, 785}) {
      ++turn;
      EXPECT_LT(worst_error(rows, 100, depth, turn % 2 == 0, static_cast<Finish>(turn % 4)), 6)
          << rows << " x " << depth;
    }
  }
}

TEST_P(Product, AgreesWithAPlainLoopAtAwkwardSizes) { try_awkward_sizes(); }

TEST_P(Product, RoundsBothFactorsToBfloat16AndSumsInFloat32) {
  precision_ = StepPrecision::bfloat16;
  try_awkward_sizes();
}

TEST_P(Product, GivesAnEntryTheSameBitsInAnyCompany) {
  const FloatMatrix a = dice_.matrix(43, 301);
  const FloatMatrix b = dice_.matrix(301, 83);
  FloatMatrix whole(43, 83);
  FloatMatrix part(5, 35);
  multiply(a, b, whole);
  multiply(a.view().row_range(11, 5), b.view().column_range(48, 35), part);
  for (std::size_t i = 0; i < 5; ++i) {
    for (std::size_t j = 0; j < 35; ++j) ASSERT_EQ(part(i, j), whole(11 + i, 48 + j));
  }
}

TEST_P(Product, SumsAndTransposesRows) {
  for (const std::size_t rows : {1, 2, 4, 7, 13, 16, 37}) {
    for (const std::size_t columns : {1, 4, 10, 17, 100}) {
      const FloatMatrix a = dice_.matrix(rows, columns);
      FloatMatrix sums(1, columns);
      fill(sums, 7);
      sum_rows(a, sums.view().data, false);
      sum_rows(a, sums.view().data, true);
      std::vector<float> packed(rows * columns);  // No padding, so a stray write shows under ASan.
      transpose(a, {packed.data(), columns, rows, rows});
      for (std::size_t j = 0; j < columns; ++j) {
        double sum = 0;
        for (std::size_t i = 0; i < rows; ++i) {
          sum += 2.0 * a(i, j);
          ASSERT_EQ(packed[j * rows + i], a(i, j));
        }
        ASSERT_NEAR(sums(0, j), sum, 1e-5);
      }
    }
  }
}

RANKSTREAM_ON_EACH_TARGET(Product);

}  // namespace
}  // namespace rankstream::kernels
