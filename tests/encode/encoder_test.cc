#include <algorithm>
#include <cmath>
#include <numbers>

#include "encode/encoded_source.h"
#include "encode/words.h"
#include "io/unicode.h"
#include "kernels/sparse.h"
#include "spec/spec.h"
#include "support/matrices.h"
#include "support/tables.h"

namespace rankstream::encode {
namespace {

using testing::ElementsAre;

TEST(DateParts, MatchTheCalendar) {
  const double leap_day = 19782 + 17.5 / 24;  // Thursday 2024-02-29, 17:30.
  EXPECT_EQ(part_of(Part::month, leap_day), 2);
  EXPECT_EQ(part_of(Part::day_of_month, leap_day), 29);
  EXPECT_EQ(part_of(Part::weekday, leap_day), 4);
  EXPECT_NEAR(part_of(Part::hour, leap_day), 17.5, hour_slack);
  EXPECT_NEAR(part_of(Part::season, leap_day), 59.0 / 365, 0.005);
  EXPECT_EQ(part_of(Part::weekday, -1.5), 2);  // Tuesday 1969-12-30.
  EXPECT_NEAR(part_of(Part::season, -1.5), 363.0 / 365, 0.005);
  EXPECT_TRUE(std::isnan(part_of(Part::month, NAN)));
  for (int hour = 0; hour < 24 * 400; ++hour)
    ASSERT_EQ(part_of(Part::day_and_hour, 30000 + hour / 24.0), 30000 * 24 + hour);
}

TEST(Words, AreFoldedRunsOfLettersOrWideCharacters) {
  EXPECT_THAT(io::split_words("L'ÉTÉ, no. 42!"), ElementsAre("l", "été", "no", "42"));
  EXPECT_THAT(io::split_words("银行card"), ElementsAre("银", "行", "card"));
  EXPECT_THAT(io::split_words(" \xFF-"), ElementsAre());
}

TEST(Words, GetTheirTfIdfWeights) {
  // Of 4 rows, "red" is in all, "fox" and "red fox" are in 2, and the others are in too few.
  const WordCode code =
      fit_words(0, {{"red fox", {}, 2}, {"Red hen", {}, 1}, {"a red", {}, 1}}, /*grams=*/false);
  ASSERT_EQ(code.buckets.size(), 3);
  std::vector<kernels::Entry> entries;
  append_words(code, "fox red RED hen", 10, entries);
  const double red = 1 + std::numbers::ln2;
  const double fox = 1 + std::log(5.0 / 3);
  std::vector<float> weights;
  for (const auto& [index, value] : entries) {
    EXPECT_GE(index, 10);
    weights.push_back(value);
  }
  const auto near = [&](double weight) {
    return testing::FloatNear(static_cast<float>(weight / std::hypot(red, fox)), 1e-6F);
  };
  EXPECT_THAT(weights, testing::UnorderedElementsAre(near(red), near(fox)));
}

// A number with four ramps about its knot at 2, a category, and a sparse column.
class EncodedRows : public test::EachTarget {
 protected:
  EncodedRows() {
    for (const table::Column& column : table_.columns)
      spec_.fields.push_back({column.name, column.kind});
    encoder_.numbers.push_back({.center = 2,
                                .factor = 0.5,
                                .lowest = -4,
                                .highest = 20,
                                .knots = {0, 1, 2, 4, 8},
                                .gaps = true});
    encoder_.categories.push_back(
        {.input = 1, .levels = {"a", "b"}, .indicators = 2, .pooled = true, .gaps = true});
    encoder_.sparse.push_back({2, 0.25F});
  }

  table::Table table_ =
      test::parse("x,c,s\n2,a,0\n3,B,4\n7,z,0\n0.25,,-2\n,a,0\n99,b,400\n-9,a,0\n");
  spec::DataSpec spec_{.named = true, .inputs = {0, 1, 2}};
  Encoder encoder_;
  // The number; its ramps upwards, then downwards, and its gap; a, b, any other, a gap; the sparse
  // one.
  Matrix features_{7, 11, {0,      0,   0,    0, 0,    0, 1, 0, 0, 0, 0,     //
                           0.5,    0.5, 0,    0, 0,    0, 0, 1, 0, 0, 1,     //
                           2.5,    1,   0.75, 0, 0,    0, 0, 0, 1, 0, 0,     //
                           -0.875, 0,   0,    1, 0.75, 0, 0, 0, 0, 1, -0.5,  //
                           0,      0,   0,    0, 0,    1, 1, 0, 0, 0, 0,     //
                           9,      1,   1,    0, 0,    0, 0, 1, 0, 0, 10,    //
                           -3,     0,   0,    1, 1,    0, 1, 0, 0, 0, 0}};
};

Matrix as_doubles(const FloatMatrix& floats) {
  const std::vector<float> values = floats.flat();
  return {floats.rows(), floats.columns(), {values.begin(), values.end()}};
}

TEST_P(EncodedRows, MultiplyAsTheirFeaturesWould) {
  const TableCoder coder(table_, spec_, encoder_);
  const RowList rows = table::every_row(table_);
  const EncodedSource source({&coder, rows}, {.bins = 4, .sparse = true});
  ASSERT_EQ(source.features(), features_.columns);
  const auto block = source.open(7);
  block->load(source.all());
  Matrix turned{11, 7};
  for (std::size_t k = 0; k < 77; ++k) turned(k % 11, k / 11) = features_.values[k];
  test::Dice dice(4);
  for (const std::size_t units : {1, 16, 47, 150}) {
    const FloatMatrix weights = dice.matrix(11, units);
    FloatMatrix out = dice.matrix(7, units);
    block->multiply(weights, out, {});
    EXPECT_LT(test::apart(as_doubles(out), test::times(features_, as_doubles(weights))), 1e-4);

    const Matrix wanted = test::times(turned, as_doubles(out));
    FloatMatrix gradient = weights;
    block->multiply_transposed(out, gradient, false);
    EXPECT_LT(test::apart(as_doubles(gradient), wanted), 1e-3);
    block->multiply_transposed(out, gradient, true);
    EXPECT_LT(test::apart(as_doubles(gradient), test::plus(wanted, 1, wanted)), 2e-3);
  }
}

TEST_P(EncodedRows, AreClippedSoftlyWhetherOrNotTheyAreKept) {
  const TableCoder coder(table_, spec_, encoder_);
  const RowList rows = table::every_row(table_);
  ThreadPool pool(2);
  const CodedRows coded = coder.code_all(rows, {}, pool);
  for (const CodedRows* kept : {&coded, static_cast<const CodedRows*>(nullptr)}) {
    const EncodedSource source({&coder, rows, kept}, {.clipped = true});
    const auto block = source.open(7);
    const RowList order{5, 0, 3};
    block->load({0, 3, order.data()});
    for (std::size_t i = 0; i < 3; ++i) {
      const double x = features_(order[i], 0);
      EXPECT_NEAR(block->floats()(i, 0), x / std::sqrt(1 + x * x / 9), 1e-6);
    }
  }
}

RANKSTREAM_ON_EACH_TARGET(EncodedRows);

}  // namespace
}  // namespace rankstream::encode
