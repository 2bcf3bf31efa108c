#include "compress/compress.h"

#include <fmt/format.h>

#include <cmath>

#include "compress/cuts.h"
#include "compress/prune_units.h"
#include "export/export.h"
#include "io/file_reader.h"
#include "model/model_file.h"
#include "support/support.h"

namespace rankstream::compressing {
namespace {

// A number with gaps, a date, few levels, many levels and free text.
Dataset deliveries(const test::Folder& folder) {
  test::Dice dice(3);
  std::string text = "weight,day,size,depot,note,hours\n";
  for (std::size_t i = 0; i < 400; ++i) {
    const double weight = dice.normal();
    const std::size_t depot = dice.below(50);
    const std::size_t word = dice.below(9);
    text +=
        fmt::format("{},2024-{:02}-{:02},{},d{},w{} and w{} or v{},{}\n",
                    i % 11 == 0 ? "" : fmt::format("{:.3f}", weight), 1 + dice.below(12),
                    1 + dice.below(28), "SML"[i % 3], depot, word, dice.below(30), dice.below(30),
                    std::abs(weight) + static_cast<double>(depot % 2 + word % 2 + i % 3));
  }
  return read_dataset(folder.write("deliveries.csv", text));
}

TEST(Compress, KeepsToItsLimitAndSurvivesItsFile) {
  const test::Folder folder;
  const Dataset data = deliveries(folder);
  const Ensemble original =
      fit(data, {.effort = Effort::quick, .families = {ModelFamily::linear}}).ensemble;
  const CompressReport report =
      compress(original, data, {.max_bytes = 5500, .effort = Effort::quick, .test = data});
  const std::string bytes = io::format_safetensors(model::to_file(report.model.contents()));
  EXPECT_EQ(bytes.size(), report.bytes);
  EXPECT_LE(report.bytes, 5500);
  EXPECT_LT(*report.test->compressed->rmse, 1.2 * *report.test->original->rmse);
  const Ensemble again(model::from_file(io::parse_safetensors(bytes, "small"), "small"));
  EXPECT_EQ(predict(again, data).values, predict(report.model, data).values);
  EXPECT_THAT(exporting::to_c(again.contents(), "m", ""), testing::HasSubstr("m_predict_columns"));
}

// The third unit is the first plus twice the second.
TEST(UnitPruner, GivesARedundantUnitsWorkToTheOthers) {
  Student student{.weights = {{FloatMatrix(2, 3), FloatMatrix(4, 1)}}};
  for (std::size_t j = 0; j < 4; ++j)
    student.weights.layers[1](j, 0) = std::array{5.F, 1.F, 3.F, 2.F}[j];
  Survey survey;
  survey.curvatures = {{1, 1, 1}, {1}};
  survey.hidden = {{{1, 2, 5}, {3, 3, {1, 0, 1, 0, 1, 2, 1, 2, 5}}}};
  UnitPruner pruner(student, survey, 0);
  EXPECT_LT(pruner.next_cost(), 0.05);
  pruner.remove_next();
  const FloatMatrix next = pruner.next_layer();
  for (const auto& [a, b] : {std::pair{0.0, 0.0}, {2.0, 1.0}, {0.5, 3.0}}) {
    const std::array values{a, b, a + 2 * b};
    EXPECT_NEAR(next(0, 0) + next(1, 0) * values.at(pruner.kept()[0]) +
                    next(2, 0) * values.at(pruner.kept()[1]),
                5 + a + 3 * b + 2 * values[2], 0.1);
  }
}

// The curve is |x - 3| at the knots 0, 1, 3, 4 and 8, so it needs only its ends and its corner.
TEST(Cuts, TakeTheKnotsOnALineFirstAndChangeNothing) {
  Student student{{.numbers = {{.center = 4, .lowest = 0, .highest = 8, .knots = {0, 1, 3, 4, 8}}}},
                  {{FloatMatrix(6, 1)}}};
  FloatMatrix curve(5, 1);
  for (std::size_t k = 0; k < 5; ++k)
    curve(k, 0) = static_cast<float>(std::abs(student.encoder.numbers[0].knots[k] - 3));
  student.layout().ramps[0].follow(curve, student.weights.weights(0).row_range(1, 4));
  student.weights.bias(0)[0] = 1;
  Survey survey;
  survey.curvatures = {{1}};
  survey.numbers = {{.knots = {0.2, 0.2, 0.2, 0.2, 0.2}}};
  const std::vector<Cut> cuts = list_cuts(student, survey, 2);
  const Student cut = apply_cuts(student, survey, std::span(cuts).first(2));
  ASSERT_THAT(cut.encoder.numbers[0].knots, testing::ElementsAre(0, 3, 8));
  const FloatMatrix left = cut.layout().ramps[0].curve(cut.weights.weights(0).row_range(1, 2));
  for (std::size_t k = 0; k < 3; ++k)
    EXPECT_NEAR(cut.weights.bias(0)[0] + left(k, 0), (std::array{3, 0, 5}.at(k)), 1e-5);
}

TEST(Quantized, MatricesTakeTheNarrowestTypeThatLosesNothing) {
  test::Dice dice(2);
  for (const std::size_t bytes : {1, 2, 4}) {
    FloatMatrix rows(20, 9);
    for (std::size_t k = 0; k < 180; ++k)
      rows(k / 9, k % 9) =
          static_cast<float>(std::ldexp(dice.normal(), static_cast<int>(k / 9) - 10));
    const FloatMatrix exact = rows;
    if (bytes < 4) io::quantize_rows(rows, bytes);
    EXPECT_NEAR(rows(10, 0), exact(10, 0), bytes == 1 ? 0.02 : 1e-4);
    FloatMatrix columns(9, 20);
    kernels::transpose(rows, columns);
    io::TensorFile file;
    io::add_narrowly("w", columns, file);
    EXPECT_EQ(file.tensors["w"].bytes().size(), 180 * bytes);
    file = io::parse_safetensors(io::format_safetensors(file), "file");
    EXPECT_EQ((io::FileReader{file, "file"}.take_matrix("w", 9, 20).flat()), columns.flat());
  }
}

}  // namespace
}  // namespace rankstream::compressing
