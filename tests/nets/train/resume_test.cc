#include "io/json.h"
#include "io/safetensors.h"
#include "support/support.h"

namespace rankstream {
namespace {

using testing::HasSubstr;

class Resume : public testing::Test {
 protected:
  // Stops after every `period` steps, and goes on with another number of threads each time.
  TrainReport run_in_pieces(TrainOptions options, std::size_t period) {
    options.checkpoint = {folder_ / "checkpoint", false, false};
    std::size_t taken = 0;
    options.on_progress = [&](const TrainProgress&) { return ++taken % period != 0; };
    for (std::size_t piece = 0;; ++piece) {
      TrainReport report = train(sample_.view(), options);
      if (report.stop != Stop::cancelled) {
        EXPECT_GT(piece, 1);
        return report;
      }
      options.checkpoint->resume = true;
      options.threads = 1 + piece % 3;
    }
  }

  TrainReport expect_same_bytes(TrainOptions options, std::size_t period) {
    options.threads = 2;
    TrainReport whole = train(sample_.view(), options);
    EXPECT_EQ(test::bytes_of(run_in_pieces(options, period).network),
              test::bytes_of(whole.network));
    return whole;
  }

  test::Folder folder_;
  test::Sample sample_ = test::low_rank_classes(400, 200, 10, 3, 0.2, 30);
};

TEST_F(Resume, RepeatsMiniBatchRunsFromAnyStep) {
  const Network start(test::random_layers({200, 30, 3}, Activation::relu, Activation::softmax, 1));
  expect_same_bytes({.epochs = 6, .batch_size = 150, .dense = true}, 1);
  expect_same_bytes({.init = start, .optimizer = Optimizer::sgd, .epochs = 6, .rank = 9}, 7);
}

TEST_F(Resume, RepeatsARunWhoseBasisGrows) {
  sample_ = test::low_rank_classes(4000, 800, 140, 3, 0.002, 31);
  const TrainReport report = expect_same_bytes(
      {.hidden = {{64}}, .epochs = 40, .batch_size = 100, .l2 = 0.01, .tolerance = 0.02}, 370);
  EXPECT_GT(report.checks, 3) << report.note;
  EXPECT_GT(report.rank, 128) << report.note;
}

TEST_F(Resume, RepeatsWindowsRetriesAndDenseSpells) {
  sample_ = test::low_rank_classes(400, 400, 10, 3, 0.05, 30);
  const TrainReport report = expect_same_bytes({.scale = Scale::none,
                                                .hidden = {{48}},
                                                .optimizer = Optimizer::gd,
                                                .epochs = 900,
                                                .learning_rate = 0.1,
                                                .tolerance = 0.02},
                                               31);
  EXPECT_GT(report.streamed_steps, 0) << report.note;
  EXPECT_LT(report.streamed_steps, 900);
  expect_same_bytes(
      {.optimizer = Optimizer::gd, .epochs = 110, .rank = 4, .remainder = Remainder::drop}, 25);
}

TEST_F(Resume, RepeatsEarlyStopping) {
  const TrainReport report = expect_same_bytes({.l2 = 0, .validation = 0.2, .patience = 4}, 13);
  EXPECT_EQ(report.stop, Stop::stalled);
}

TEST_F(Resume, TakesAFileWithFewerOrMoreCounters) {
  TrainOptions options{.epochs = 6, .dense = true, .checkpoint = CheckpointOptions{folder_ / "c"}};
  const Network whole = train(sample_.view(), options).network;
  options.on_progress = [](const TrainProgress& now) { return now.step < 20; };
  static_cast<void>(train(sample_.view(), options));
  io::TensorFile file = io::read_safetensors(folder_ / "c");
  io::Json saved = io::Json::parse(file.metadata);
  saved["counters"].erase("windows");
  saved["counters"]["of_a_later_version"] = 3;
  saved["settings"].erase("momentum");
  saved.erase("checksum");
  file.metadata = saved.dump();
  static_cast<void>(folder_.write("c", io::format_safetensors(file)));
  options.on_progress = {};
  options.checkpoint->resume = true;
  const TrainReport resumed = train(sample_.view(), options);
  EXPECT_EQ(resumed.resumed_steps, 20);
  EXPECT_EQ(test::bytes_of(resumed.network), test::bytes_of(whole));
}

TEST_F(Resume, RefusesAnotherRunAndSaysWhatDiffers) {
  const TrainOptions same{.epochs = 2, .checkpoint = CheckpointOptions{folder_ / "checkpoint"}};
  static_cast<void>(train(sample_.view(), same));
  const auto problem = [&](const Dataset& data, const std::function<void(TrainOptions&)>& change) {
    TrainOptions options = same;
    options.checkpoint->resume = true;
    change(options);
    return test::refusal([&] { static_cast<void>(train(data, options)); });
  };
  const auto keep = [](TrainOptions&) {};
  EXPECT_EQ(problem(sample_.view(), keep), "");
  EXPECT_THAT(problem(sample_.view(), [](auto& o) { o.learning_rate = 0.5; }),
              HasSubstr("`learning_rate` is 0.5, not 0.002"));
  EXPECT_THAT(problem(sample_.view(), [](auto& o) { o.seed = 1; }),
              HasSubstr("`seed` is 1, not 0"));
  EXPECT_THAT(problem(sample_.view(), [](auto& o) { o.balance_classes = true; }),
              HasSubstr("`class_weights`"));
  EXPECT_THAT(problem(sample_.slice(0, 399).view(), keep), HasSubstr("399 rows"));
  test::Sample changed = sample_;
  changed.x[12345] += 0.01F;
  EXPECT_THAT(problem(changed.view(), keep), HasSubstr("other values"));

  std::string bytes = folder_.read("checkpoint");
  bytes[bytes.size() - 100] ^= 1;
  static_cast<void>(folder_.write("checkpoint", bytes));
  EXPECT_THAT(problem(sample_.view(), keep), HasSubstr("corrupt"));
}

}  // namespace
}  // namespace rankstream
