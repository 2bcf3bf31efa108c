#include "fit/blend.h"

#include <cmath>

#include "support/support.h"

namespace rankstream::fitting {
namespace {

// Made-up candidates for rows whose one input is the true score.
struct Jury {
  Jury(std::size_t rows, bool classes)
      : sample(made(rows, classes)),
        dataset(sample.view()),
        data(dataset.contents(), {}, model, pool, warnings) {}

  static test::Sample made(std::size_t rows, bool classes) {
    test::Dice dice(4);
    test::Sample sample{rows, 1};
    for (std::size_t i = 0; i < rows; ++i) {
      const double x = sample.x.emplace_back(2 * dice.normal());
      const double label = dice.uniform() * (1 + std::exp(-x)) < 1 ? 1 : 0;
      sample.y.push_back(static_cast<float>(classes ? label : x + dice.normal()));
    }
    return sample;
  }

  [[nodiscard]] FoldScores candidate(double scale, double noise, std::uint64_t seed) const {
    test::Dice dice(seed);
    FoldScores scores(data.folds.judged);
    for (std::size_t fold = 0; fold < scores.size(); ++fold) {
      for (const std::uint32_t row : data.folds.all[fold].held_out) {
        if (data.outputs() == 2) scores[fold].push_back(0);
        scores[fold].push_back(static_cast<float>(scale * (sample.x[row] + noise * dice.normal())));
      }
    }
    return scores;
  }

  [[nodiscard]] double loss(const Blender& blender, const Blend& blend) const {
    double sum = 0;
    for (std::size_t fold = 0; fold < data.folds.judged; ++fold) {
      const std::vector<float> scores = blender.scores(blend, fold);
      for (std::size_t i = 0; const std::uint32_t row : data.folds.all[fold].held_out) {
        if (data.outputs() == 1) sum += std::pow(scores[i] - data.targets.values(row, 0), 2);
        if (data.outputs() == 2)
          sum +=
              std::log1p(std::exp((scores[2 * i] - scores[2 * i + 1]) * (2 * sample.y[row] - 1)));
        ++i;
      }
    }
    return sum;
  }

  test::Sample sample;
  Dataset dataset;
  model::Model model;
  ThreadPool pool{1};
  Warnings warnings;
  FitData data;
};

TEST(Blend, OfManyRowsIsAsGoodAsTheBestOnAGrid) {
  for (const bool classes : {false, true}) {
    Jury jury(8000, classes);
    const double scale = classes ? 0.7 : 0.3;
    const std::array scores{jury.candidate(scale, 1, 1), jury.candidate(scale, 1.5, 2),
                            jury.candidate(-scale, 1, 3)};
    Blender blender(jury.data, {scores.data(), &scores[1], &scores[2], nullptr}, jury.pool);
    const Blend blend = blender.choose(std::vector(4, true));
    double least = INFINITY;
    for (int first = 0; first < 14; ++first) {
      for (int second = 0; second < 8; ++second)
        least = std::min(least, jury.loss(blender, {{0.1 * first, 0.1 * second}}));
    }
    EXPECT_LT(jury.loss(blender, blend), 1.001 * least);
    EXPECT_EQ(blend.weights[2] + blend.weights[3], 0);
  }
}

TEST(Blend, OfFewRowsKeepsEqualCandidatesAboutEqual) {
  Jury jury(200, true);
  std::vector<FoldScores> scores(8);
  std::vector<const FoldScores*> all;
  all.reserve(scores.size());
  for (FoldScores& own : scores) all.push_back(&(own = jury.candidate(1, 1, all.size())));
  const Blend blend = Blender(jury.data, all, jury.pool).choose(std::vector(8, true));
  for (std::size_t c = 0; c < all.size(); ++c) EXPECT_NEAR(blend.share(c), 0.125, 0.11);
}

}  // namespace
}  // namespace rankstream::fitting
