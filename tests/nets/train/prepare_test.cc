#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/communicator.h"
#include "core/warnings.h"
#include "nets/train/prepare.h"
#include "support/support.h"
#include "table/row_reader.h"

namespace rankstream::training {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

class Prepare : public testing::Test {
 protected:
  const model::Model& run(const Dataset& data, const PrepareOptions& options = {}) {
    data_ = data;
    prepared_ = prepare(data.contents(), options, pool_, processes_, warnings_);
    return *prepared_.model;
  }

  const model::Model& run(const std::string& csv, const PrepareOptions& options = {},
                          const ReadOptions& reading = {}) {
    return run(read_dataset(folder_.write("t.csv", csv), reading), options);
  }

  [[nodiscard]] std::vector<float> features(std::size_t row) const {
    const auto block = prepared_.training.rows->open(1);
    block->load({row, 1});
    return {block->floats().data, block->floats().data + block->floats().columns};
  }

  static std::string table(const std::string& header, int rows,
                           const std::function<std::string(int)>& row) {
    std::string text = header + "\n";
    for (int i = 0; i < rows; ++i) text += row(i) + "\n";
    return text;
  }

  test::Folder folder_;
  ThreadPool pool_{2};
  Communicator processes_;
  Warnings warnings_;
  std::optional<Dataset> data_;
  EncodedRows prepared_;
};

TEST_F(Prepare, ScalesAsDocumentedAndLeavesIndicatorsAlone) {
  const std::string csv = "a,flag,stamp,y\n1,0,1700000010,10.5\n3,1,1700000024,30.5\n";
  EXPECT_THAT(run(csv, {.scale = Scale::standard}).spec.target.offset, ElementsAre(20.5));
  EXPECT_THAT(features(1), Pointwise(FloatNear(1e-6F), {1, 1, 1}));
  EXPECT_EQ(prepared_.training.targets.values(0, 0), -1);
  run(csv, {.scale = Scale::shared});  // The pooled deviation of 1 and 7 is 5.
  EXPECT_THAT(features(0), Pointwise(FloatNear(1e-6F), {-0.2, 0.0, -1.4}));
  run(csv, {.scale = Scale::none});
  EXPECT_EQ(features(1)[0], 3);
  EXPECT_EQ(prepared_.training.targets.values(0, 0), 10.5);
}

TEST_F(Prepare, SharesAScaleOnlyAmongManyColumnsInOneUnit) {
  test::Sample sample = test::smooth_targets(100, 60, 1, 1);
  EXPECT_EQ(run(sample.view()).encoder.scale, Scale::shared);
  for (std::size_t i = 0; i < sample.rows; ++i) sample.x[i * 60 + 17] /= 100;
  EXPECT_EQ(run(sample.view()).encoder.scale, Scale::standard);
  const test::Sample narrow = test::smooth_targets(100, 10, 1, 1);
  EXPECT_EQ(run(narrow.view()).encoder.scale, Scale::standard);
}

TEST_F(Prepare, FillsGapsFromTheTrainingRowsAndSaysWhere) {
  EXPECT_THAT(run("width,site,y\n2,n,a\n4,s,b\n,,a\n9,s,b\n1000,n,\n", {.scale = Scale::none})
                  .feature_names(),
              ElementsAre("width", "site=s", "site=(missing)", "site=(any other)"));
  EXPECT_THAT(features(2), ElementsAre(5, 0, 1, 0));
  EXPECT_THAT(warnings_.all(),
              Contains(AllOf(HasSubstr("line 4"), HasSubstr("'width'"), HasSubstr("mean"))));
  EXPECT_THAT(warnings_.all(),
              Contains(AllOf(HasSubstr("1 row without a target"), HasSubstr("line 6"))));
}

TEST_F(Prepare, LeavesOutIdentifiersAndPoolsRareLevels) {
  const std::string csv = table(",name,order_id,year,town,y", 40, [](int i) {
    return fmt::format("{},n{},{},{},{},{}", i, i, 9000 - 7 * i, 1980 + i,
                       i < 3 ? fmt::format("t{}", i) : "big", i % 2);
  });
  EXPECT_THAT(run(csv).feature_names(), ElementsAre("year", "town=big", "town=(any other)"));
  EXPECT_THAT(warnings_.all(), Contains(HasSubstr("'order_id': looks like an identifier")));
  EXPECT_THAT(run(csv, {}, {.ignore = {"4-5"}, .keep = {"ORDER_ID"}}).feature_names(),
              ElementsAre("order_id"));
}

TEST_F(Prepare, InfersTheTask) {
  const auto task = [&](int rows, const std::function<double(int)>& target) {
    return run(table("x,y", rows, [&](int i) { return fmt::format("{},{}", i % 7, target(i)); }))
        .spec.target.task;
  };
  EXPECT_EQ(task(30, [](int i) { return i % 2 * 2 - 1; }), Task::classify);
  EXPECT_EQ(task(1000, [](int i) { return i % 50; }), Task::classify);
  EXPECT_EQ(task(400, [](int i) { return 25 + i * 37 % 211; }), Task::regress);
  EXPECT_EQ(task(30, [](int i) { return i % 3 + 0.5; }), Task::regress);
}

TEST_F(Prepare, SortsClassesAndKeepsTheirSpelling) {
  EXPECT_THAT(
      run("x,y\n1,10\n2,+2\n3,2.0\n4,-1\n", {.task = Task::classify}).spec.target.output_names(),
      ElementsAre("-1", "+2", "10"));
  EXPECT_THAT(run("x,y\n1,Yes\n2,no\n3, yes\n4,Yes\n5,NO\n6,no\n").spec.target.output_names(),
              ElementsAre("no", "Yes"));
  EXPECT_THAT(warnings_.all(), Contains(HasSubstr("'yes' is rare, and is taken for 'Yes'")));
}

TEST_F(Prepare, HoldsOutEachClassInProportionAndNeverItsLastRow) {
  const std::string csv = table("x,y", 201, [](int i) {
    return fmt::format("{}.5,{}", i,
                       std::array{"lone", "small", "big"}.at((i > 0 ? 1 : 0) + (i > 40 ? 1 : 0)));
  });
  const model::Model& learned = run(csv, {.validation = 0.25, .seed = 1});
  const RowList held = prepared_.validation->table_rows;
  EXPECT_EQ(held.size(), 50);
  EXPECT_EQ(std::ranges::count(prepared_.validation->targets.labels, 2), 10);
  EXPECT_GT(held[0], 0);
  const RowList& kept = prepared_.training.table_rows;
  EXPECT_NEAR(learned.encoder.numbers[0].center,
              std::accumulate(kept.begin(), kept.end(), 0.0) / 151 + 0.5, 1e-4);
  run(csv, {.validation = 0.25, .seed = 2});
  EXPECT_NE(prepared_.validation->table_rows, held);
}

TEST_F(Prepare, WeighsClasses) {
  const std::string csv = "x,y\n1,a\n2,a\n3,a\n4,b\n";
  run(csv, {.balance_classes = true});
  EXPECT_THAT(prepared_.training.targets.weights,
              Pointwise(FloatNear(1e-6F), {2.0 / 3, 2.0 / 3, 2.0 / 3, 2.0}));
  run(csv, {.class_weights = {{"B", 5}}});
  EXPECT_THAT(prepared_.training.targets.weights, ElementsAre(0.5, 0.5, 0.5, 2.5));
}

TEST_F(Prepare, RefusesWhatCannotBeLearned) {
  const auto problem = [&](const std::string& csv, const PrepareOptions& options,
                           const ReadOptions& reading) {
    return test::refusal([&] { run(csv, options, reading); });
  };
  const std::string csv = "x,w,y\n1,1,a\n2,-1,b\n";
  EXPECT_THAT(problem(csv, {}, {.targets = {"z"}}),
              AllOf(HasSubstr("no column 'z'"), HasSubstr("'w'")));
  EXPECT_THAT(problem(csv, {}, {.weights = "w"}),
              HasSubstr("line 3, column 'w': the weight is -1"));
  EXPECT_THAT(problem(csv, {.task = Task::regress}, {}), HasSubstr("holds text"));
  EXPECT_THAT(problem(csv, {.class_weights = {{"c", 2}}}, {}), HasSubstr("no class"));
  EXPECT_THAT(problem(csv, {}, {.ignore = {"x,w"}}), HasSubstr("no column besides"));
  EXPECT_THAT(problem("x,y\n1,a\n2,a\n", {}, {}), HasSubstr("every label is 'a'"));
  const test::Sample sample{2, 2, 1, {1, 2, 3, INFINITY}, {0, 1}};
  EXPECT_THAT(test::refusal([&] { run(sample.view()); }),
              HasSubstr("row 2, column 2: inf is infinite"));
}

}  // namespace
}  // namespace rankstream::training
