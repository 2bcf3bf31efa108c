#include "kernels/cells.h"

#include <array>
#include <cmath>
#include <limits>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

using Cells = test::EachTarget;

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

TEST_P(Cells, ScaleToTheSameBitsFromEveryType) {
  test::Dice dice(4);
  for (std::size_t count = 1; count < 40; ++count) {
    std::vector<std::uint8_t> bytes(count);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(dice.below(256));
    const std::vector<float> floats(bytes.begin(), bytes.end());
    const std::vector<double> doubles(bytes.begin(), bytes.end());
    const FloatMatrix constants = dice.matrix(2, count);
    const float* narrow = constants.view().row(0);
    const float* factor = constants.view().row(1);
    const std::vector<double> offset(narrow, narrow + count);
    for (const ArrayView::Pointer cells :
         std::array<ArrayView::Pointer, 3>{bytes.data(), floats.data(), doubles.data()}) {
      for (const float* shortcut : {narrow, static_cast<const float*>(nullptr)}) {
        std::vector<float> out(count);
        scale_cells(cells, count, {offset.data(), offset.data(), factor, shortcut, shortcut},
                    out.data());
        for (std::size_t j = 0; j < count; ++j) {
          ASSERT_EQ(out[j], static_cast<float>(doubles[j] - offset[j]) * factor[j]);
        }
      }
    }
  }
}

TEST_P(Cells, FillGapsAndKeepTheDigitsOfLargeNumbers) {
  std::vector<double> cells(11, 1.7e9 + 3);
  cells[2] = cells[10] = gap;
  const std::vector<double> fill(11, 1.7e9 + 1);
  const std::vector<double> offset(11, 1.7e9);
  const std::vector<float> factor(11, 2);
  std::vector<float> out(11);
  scale_cells(cells.data(), 11, {fill.data(), offset.data(), factor.data()}, out.data());
  EXPECT_THAT(out, testing::ElementsAre(6, 6, 2, 6, 6, 6, 6, 6, 6, 6, 2));
}

TEST_P(Cells, AddUpWithWeightsAndGaps) {
  for (const std::size_t count : {1, 3, 8, 11}) {
    const std::vector<float> first(count, 3);
    const std::vector<float> second(count, static_cast<float>(gap));
    const std::vector<float> third(count, -1);
    const std::vector<double> shift(count, 3);
    std::vector<std::vector<double>> totals(6, std::vector<double>(count));
    const std::array<WeightedRow, 3> rows{
        {{first.data(), 2}, {second.data(), 5}, {third.data(), 0.5}}};
    add_cells(rows, count,
              {shift.data(), totals[0].data(), totals[1].data(), totals[2].data(), totals[3].data(),
               totals[4].data(), totals[5].data()});
    const std::array expected{2.5, -2.0, 8.0, -1.0, 3.0, 6.0};
    for (std::size_t k = 0; k < 6; ++k) EXPECT_THAT(totals[k], testing::Each(expected[k]));
  }
}

// A column of 255s fills each width of sum as far as it can go.
TEST_P(Cells, AddUpBytesExactly) {
  test::Dice dice(5);
  for (const auto& [rows, count] : {std::pair{7U, 3U}, {259U, 83U}, {1000U, 32U}, {70001U, 9U}}) {
    std::vector<std::uint8_t> bytes(std::size_t{rows} * count);
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::uint8_t>(i % count == 1 ? 255 : 3 + dice.below(250));
    const std::vector<double> shift(bytes.begin(), bytes.begin() + count);
    std::vector<std::vector<double>> expected(6, std::vector<double>(count));
    expected[3] = shift;
    std::vector<std::vector<double>> totals = expected;
    std::vector<WeightedRow> listed;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const std::size_t j = i % count;
      const double x = bytes[i];
      if (j == 0) listed.push_back({&bytes[i], 1});
      expected[0][j] += 1;
      expected[1][j] += x - shift[j];
      expected[2][j] += (x - shift[j]) * (x - shift[j]);
      expected[3][j] = std::min(expected[3][j], x);
      expected[4][j] = std::max(expected[4][j], x);
      expected[5][j] = std::max(expected[5][j], x * (x - 1));
    }
    add_cells(listed, count,
              {shift.data(), totals[0].data(), totals[1].data(), totals[2].data(), totals[3].data(),
               totals[4].data(), totals[5].data()});
    EXPECT_EQ(totals, expected) << rows << " rows";
  }
}

TEST_P(Cells, HaveASquaredLength) {
  for (std::size_t count = 0; count < 70; ++count) {
    EXPECT_EQ(squared_length(std::vector<float>(count, -3).data(), count), 9 * count);
  }
}

RANKSTREAM_ON_EACH_TARGET(Cells);

}  // namespace
}  // namespace rankstream::kernels
