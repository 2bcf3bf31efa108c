#include <cmath>

#include "io/json.h"
#include "model/model_file.h"
#include "support/oracle.h"

namespace rankstream {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Predict, AgreesWithAPlainLoopForEveryActivation) {
  const test::Sample sample = test::smooth_targets(130, 5, 3, 1);
  for (int code = 0; code <= static_cast<int>(Activation::threshold); ++code) {
    const auto activation = static_cast<Activation>(code);
    const std::vector<Layer> layers = test::random_layers({5, 7, 3}, activation, activation, 2);
    const Predictions predictions = predict(Network(layers), Dataset({sample.x.data(), 130, 5}));
    for (std::size_t i = 0; i < sample.rows; ++i) {
      const auto truth = test::oracle::outputs(test::oracle::from(layers), sample, i);
      for (std::size_t k = 0; k < 3; ++k) {
        ASSERT_NEAR(predictions.values[i * 3 + k], truth[k], 3e-5 * (1 + std::abs(truth[k])))
            << code;
      }
    }
  }
}

TEST(Predict, ScoresByTheTextbookFormulas) {
  const Network twice({{1, 1, {2}, {0}}});
  const test::Sample values{4, 1, 1, {0, 1, 2, 3}, {0, 2, 4, 10}};
  const Score regression = predict(twice, values.view()).score.value_or(Score{});
  EXPECT_EQ(regression.rmse, 2);
  EXPECT_NEAR(regression.r2.value_or(0), 1 - 16.0 / 56, 1e-12);

  const Network sign({{1, 2, {-1, 1}, {0, 0}, Activation::softmax}});
  const test::Sample labels{5, 1, 1, {-1, 1, 1, 1, 1}, {0, 0, 1, 1, 7}};
  const Predictions classes = predict(sign, labels.view());
  EXPECT_EQ(classes.score.value_or(Score{}).accuracy, 0.6);
  EXPECT_THAT(classes.score.value_or(Score{}).confusion,
              ElementsAre(ElementsAre(1, 1), ElementsAre(0, 2)));
  EXPECT_THAT(classes.warnings,
              Contains(AllOf(HasSubstr("row 5"), HasSubstr("not seen in training"))));
}

class Columns : public testing::Test {
 protected:
  [[nodiscard]] Predictions answer(const std::string& csv) const {
    return predict(network_, read_dataset(folder_.write("new.csv", csv), network_));
  }

  test::Folder folder_;
  Network network_ =
      train(read_dataset(
                folder_.write("old.csv",
                              "size,state,note,code\n1,on,x,7a\n2,off,y,7\n3,on,z,8b\n4,off,x,7\n"),
                {.targets = {"state"}, .ignore = {"note"}}),
            {.epochs = 20})
          .network;
};

TEST_F(Columns, AreMatchedByNameOrElseByPosition) {
  const Predictions expected = answer("size,state,note,code\n2,off,y,7\n");
  EXPECT_TRUE(expected.score);
  for (const char* csv :
       {"code,size\n7,2\n", "extra;CODE ;Size\n1,5;7;2\n", "2,off,y,7\n", "2,y,7\n", "2,7\n"}) {
    EXPECT_EQ(answer(csv).values, expected.values) << csv;
  }
  EXPECT_FALSE(answer("size,code,state\n2,7,\n").score);
}

TEST_F(Columns, AreNotNamedByARowThatHoldsOneOfTheirNames) {
  const auto path = folder_.write("mail.csv", "size,spam\n1,spam\n2,ham\n3,spam\n");
  const Network network = train(read_dataset(path), {.epochs = 1}).network;
  EXPECT_EQ(read_dataset(path, network).rows(), 3);
  EXPECT_EQ(read_dataset(folder_.write("bare.csv", "1,spam\n2,ham\n"), network).rows(), 2);
}

TEST_F(Columns, MayHoldGapsAndUnseenCategories) {
  const Predictions predictions = answer("size,code\n2.5,7\n,7\n2,new\n");
  EXPECT_EQ(predictions.values[0], predictions.values[2]);
  EXPECT_THAT(predictions.warnings,
              ElementsAre(HasSubstr("line 3"), AllOf(HasSubstr("line 4"), HasSubstr("'new'"))));
}

TEST_F(Columns, AreNamedWhenAbsentOrOfAnotherKind) {
  const auto problem = [&](const char* csv) {
    return test::refusal([&] { static_cast<void>(answer(csv)); });
  };
  EXPECT_THAT(problem("size,kode\n2,7\n"), AllOf(HasSubstr("lacks 1 column"), HasSubstr("'code'")));
  EXPECT_THAT(problem("size,code\nbig,7\n"),
              AllOf(HasSubstr("line 2"), HasSubstr("'big' is not a number")));
  EXPECT_THAT(problem("1,2,3,4,5\n"), HasSubstr("has 5 columns"));
}

TEST_F(Columns, InAFileMustFitItsTensors) {
  const auto problem = [&](const char* pointer, const io::Json& value) {
    io::TensorFile file = model::to_file(network_.contents());
    io::Json metadata = io::Json::parse(file.metadata);
    metadata[io::Json::json_pointer(pointer)] = value;
    file.metadata = metadata.dump();
    return test::refusal([&] { static_cast<void>(model::from_file(file, "model")); });
  };
  EXPECT_EQ(problem("/unknown_key", 1), "");
  EXPECT_THAT(problem("/format", 4), AllOf(HasSubstr("format 4"), HasSubstr("Upgrade")));
  EXPECT_THAT(problem("/kind", "checkpoint"), HasSubstr("`resume"));
  EXPECT_THAT(problem("/activations/0", "swish"), HasSubstr("'swish'"));
  EXPECT_THAT(problem("/columns/inputs/0", 99), HasSubstr("columns"));
  EXPECT_THAT(problem("/preprocessing/offset", {1, 2}), HasSubstr("scaling"));
  EXPECT_THAT(problem("/classes", {"on"}), HasSubstr("targets"));
  EXPECT_THAT(problem("/preprocessing", 3), HasSubstr("corrupt"));
}

TEST(SavedNetwork, NeverChangesSilentlyWhenABitFlips) {
  const test::Sample sample = test::low_rank_classes(40, 3, 2, 2, 0.5, 5);
  const std::string bytes =
      test::bytes_of(train(sample.view(), {.hidden = {{2}}, .epochs = 1}).network);
  std::size_t refused = 0;
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string damaged = bytes;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << (place % 8)));
    const auto load = [&] {
      return model::from_file(io::parse_safetensors(damaged, "file"), "file");
    };
    if (test::refusal(load).empty()) {
      EXPECT_EQ(io::format_safetensors(model::to_file(*load())), bytes) << place;
    } else {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() * 9 / 10);
}

}  // namespace
}  // namespace rankstream
