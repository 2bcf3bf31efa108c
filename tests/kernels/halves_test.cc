#include "kernels/halves.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

using HalfRows = test::EachTarget;

// The rows come back in reverse, from a matrix with a row to spare above them.
FloatMatrix there_and_back(const FloatMatrix& values, HalfFormat format) {
  const std::size_t stride = round_up(values.columns(), vector_floats);
  std::vector<std::uint16_t> bits((values.rows() + 1) * stride);
  const Halves halves{{bits.data(), values.rows() + 1, values.columns(), stride}, format};
  narrow(values, halves, 1);
  RowList order = rows_in({1, values.rows()});
  std::ranges::reverse(order);
  FloatMatrix back(values.rows(), values.columns());
  widen(halves, {0, order.size(), order.data()}, back);
  return back;
}

TEST_P(HalfRows, KeepTheirFormatsDigits) {
  test::Dice dice(1);
  // Without AVX2, Highway truncates to float16 instead of rounding.
  const double float16_error = GetParam() <= HWY_AVX2 ? 0x1p-11 : 0x1p-10;
  for (const auto& [format, error, sizes] : {std::tuple{HalfFormat::float16, float16_error, 3.0},
                                             {HalfFormat::bfloat16, 0x1p-8, 30.0}}) {
    for (const std::size_t columns : {1, 16, 45}) {
      FloatMatrix values(21, columns);
      for (std::size_t i = 0; i < values.rows(); ++i) {
        for (std::size_t j = 0; j < columns; ++j) {
          const double size = std::pow(10, sizes * (2 * dice.uniform() - 1));
          values(i, j) = static_cast<float>(j % 2 == 0 ? size : -size);
        }
      }
      const FloatMatrix back = there_and_back(values, format);
      for (std::size_t i = 0; i < values.rows(); ++i) {
        for (std::size_t j = 0; j < columns; ++j)
          ASSERT_NEAR(back(values.rows() - 1 - i, j) / values(i, j), 1, error);
      }
    }
  }
}

TEST_P(HalfRows, StopAtTheLargestFloat16) {
  FloatMatrix values(1, 4);
  std::ranges::copy(std::array{7e4F, -1e30F, 0.0F, 1e-9F}, values.view().data);
  EXPECT_THAT(there_and_back(values, HalfFormat::float16).flat(),
              testing::ElementsAre(65504, -65504, 0, 0));
}

RANKSTREAM_ON_EACH_TARGET(HalfRows);

}  // namespace
}  // namespace rankstream::kernels
