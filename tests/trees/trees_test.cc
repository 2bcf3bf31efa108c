#include <algorithm>
#include <cmath>
#include <set>

#include "encode/bins.h"
#include "support/support.h"
#include "trees/planter.h"

namespace rankstream::trees {
namespace {

using kernels::Split;

constexpr std::size_t padded = 768;
constexpr std::size_t used = 700;

bool is_inside(const Split& split, std::uint8_t bin) {
  return bin >= split.low && bin <= split.high;
}

// Columns of 2 to 200 bins, some with gaps and some without an order, and targets that follow a
// few.
struct Orchard {
  Orchard(std::size_t count, std::size_t outputs, Activation link)
      : bins(count, std::vector<std::uint8_t>(padded)), targets(outputs, padded) {
    test::Dice dice(count + outputs);
    for (std::size_t j = 0; j < count; ++j) {
      const Column column{bins[j].data(),
                          static_cast<std::uint8_t>(j % 4 == 3 ? 6 : 2 + dice.below(199)),
                          j % 4 != 3, j % 3 == 0};
      for (std::uint8_t& bin : bins[j])
        bin = column.gaps && dice.uniform() < 0.2
                  ? 0
                  : static_cast<std::uint8_t>(1 + dice.below(column.top));
      columns.push_back(column);
      starts.push_back(column.bins);
    }
    for (std::size_t i = 0; i < used; ++i) {
      training[i] = i % 5 != 0 ? 1 : 0;
      weights[i] = static_cast<float>(0.5 + dice.uniform());
      const bool high = bins[0][i] == 0 || 2 * bins[0][i] > columns[0].top;
      const double signal = (high ? 1 : -1) * (bins[3][i] == 2 ? -2 : 1) + 0.3 * dice.normal();
      for (std::size_t k = 0; k < outputs; ++k) {
        const bool chosen = static_cast<std::size_t>(std::abs(signal * 1.5)) % outputs == k;
        targets(k, i) = static_cast<float>(link == Activation::softmax ? chosen : signal > 0);
        if (link == Activation::identity)
          targets(k, i) =
              k > 0 && i % 7 == 0 ? NAN : static_cast<float>(signal + static_cast<double>(k));
      }
    }
    lesson = {&objective::objective_for(link),
              columns,
              targets,
              weights.data(),
              training.data(),
              padded,
              std::vector<double>(outputs, 0.3),
              std::vector<double>(outputs, 0.1),
              link == Activation::identity};
  }

  [[nodiscard]] std::size_t leaf_of(std::span<const Split> splits, std::size_t row) const {
    std::size_t leaf = 0;
    for (std::size_t s = 0; s < splits.size(); ++s) {
      if (splits[s].leaf == leaf && !is_inside(splits[s], bins[splits[s].column][row]))
        leaf = s + 1;
    }
    return leaf;
  }

  // Of squared errors from the start, with an L2 penalty of 1. 0 if a side has under two rows.
  [[nodiscard]] double gain(std::span<const Split> before, const Split& split) const {
    std::array<double, 2> gradients{};
    std::array<double, 2> curvatures{};
    std::array<int, 2> rows{};
    for (std::size_t i = 0; i < used; ++i) {
      if (training[i] == 0 || leaf_of(before, i) != split.leaf) continue;
      const std::size_t side = is_inside(split, bins[split.column][i]) ? 0 : 1;
      gradients.at(side) += weights[i] * (0.1 - targets(0, i));
      curvatures.at(side) += weights[i];
      ++rows.at(side);
    }
    if (rows[0] < 2 || rows[1] < 2) return 0;
    const auto score = [](double g, double h) { return g * g / (h + 1); };
    return score(gradients[0], curvatures[0]) + score(gradients[1], curvatures[1]) -
           score(gradients[0] + gradients[1], curvatures[0] + curvatures[1]);
  }

  [[nodiscard]] double best_gain(std::span<const Split> before) const {
    double best = 0;
    for (std::size_t k = 0; k < (before.size() + 1) * columns.size(); ++k) {
      Split split{static_cast<std::uint16_t>(k / columns.size()),
                  static_cast<std::uint16_t>(k % columns.size()), 0, 0};
      for (; split.high <= columns[split.column].top; ++split.high) {
        for (const std::uint8_t low : {0, 1}) {
          split.low = columns[split.column].ordered ? low : split.high;
          best = std::max(best, gain(before, split));
        }
      }
    }
    return best;
  }

  std::vector<std::vector<std::uint8_t>> bins;
  std::vector<Column> columns;
  std::vector<const std::uint8_t*> starts;
  FloatMatrix targets;
  std::vector<float> weights = std::vector<float>(padded);
  std::vector<std::uint8_t> training = std::vector<std::uint8_t>(padded);
  Lesson lesson{};
};

model::TreeSum planted(const Lesson& lesson, const Settings& settings, std::size_t trees) {
  const RowList none;
  Planter planter(lesson, settings, none, 7);
  planter.grow_to(trees, [] { return true; });
  return planter.sum();
}

using Trees = test::EachTarget;

TEST_P(Trees, TakeTheSplitsThatASearchOfAllLeavesColumnsAndThresholdsFinds) {
  const Orchard orchard(19, 1, Activation::identity);
  const auto sum = planted(orchard.lesson, {.leaves = 5, .leaf_rows = 1}, 1);
  const std::span<const Split> splits = sum.trees[0]->splits();
  ASSERT_EQ(splits.size(), 4);
  for (std::size_t s = 0; s < splits.size(); ++s) {
    const double best = orchard.best_gain(splits.first(s));
    EXPECT_NEAR(orchard.gain(splits.first(s), splits[s]), best, 1e-3 * best) << s;
  }
}

TEST_P(Trees, SumTheRowsInsideARandomCutExactly) {
  const Orchard orchard(77, 1, Activation::identity);
  constexpr std::size_t width = 80;
  std::vector<std::uint8_t> rows(padded * width);
  for (std::size_t j = 0; j < width; j += 16)
    kernels::pack_columns(std::span(orchard.starts).subspan(j, std::min<std::size_t>(16, 77 - j)),
                          padded, &rows[j], width);
  std::vector<std::int32_t> lanes(4 * width);
  for (std::size_t j = 0; const Column& column : orchard.columns) {
    lanes[j] = column.top;
    lanes[width + j] = column.ordered ? -1 : 0;
    lanes[2 * width + j++] = column.gaps ? 1 : 0;
  }
  test::Dice dice(2);
  std::vector<kernels::Terms> terms(padded);
  for (kernels::Terms& term : terms)
    term = kernels::make_terms(static_cast<int>(1000 * dice.normal()),
                               1 + static_cast<int>(dice.below(99)));
  const RowList some = rows_in({100, 300});
  const kernels::PackedRows packed{
      rows.data(),      77, width, terms.data(), lanes.data(), &lanes[width], &lanes[2 * width],
      &lanes[3 * width]};
  const kernels::Terms total = std::accumulate(&terms[100], &terms[400], kernels::Terms{0});
  std::set<std::uint32_t> chosen;
  for (std::uint64_t key = 0; key < 300; ++key) {
    const kernels::Cut cut =
        kernels::random_cut(packed, some, {total, 3, 500}, key * 0x9E3779B97F4A7C15U);
    kernels::Terms inside = 0;
    for (const std::uint32_t row : some)
      inside +=
          is_inside({0, 0, cut.low, cut.high}, orchard.bins.at(cut.lane)[row]) ? terms[row] : 0;
    ASSERT_EQ(cut.inside, inside);
    double score = 0;
    for (const kernels::Terms side : {inside, total - inside}) {
      EXPECT_GE(kernels::curvature_of(side), 500);
      score += std::pow(kernels::gradient_of(side), 2) / (kernels::curvature_of(side) + 3);
    }
    EXPECT_NEAR(cut.score, score, 1e-5 * score);
    chosen.insert(cut.lane / 16);
  }
  EXPECT_EQ(chosen.size(), 5);
}

// One Newton step in a leaf, from the scores of each row.
double newton_step(const Orchard& orchard, const model::Tree& tree, std::size_t leaf, std::size_t k,
                   const std::vector<std::vector<double>>& scores) {
  const Activation link = orchard.lesson.objective->link();
  double gradient = 0;
  double curvature = 2;
  int known = 0;
  for (std::size_t i = 0; i < used; ++i) {
    if (orchard.training[i] == 0 || orchard.leaf_of(tree.splits(), i) != leaf ||
        std::isnan(orchard.targets(k, i)))
      continue;
    ++known;
    double total = link == Activation::sigmoid ? 1 : 0;
    for (std::size_t j = 0; j < scores[i].size(); ++j)
      total += link == Activation::softmax || j == k ? std::exp(scores[i][j]) : 0;
    const double answer =
        link == Activation::identity ? scores[i][k] : std::exp(scores[i][k]) / total;
    gradient += orchard.weights[i] * (answer - orchard.targets(k, i));
    curvature += orchard.weights[i] * (link == Activation::identity ? 1 : answer * (1 - answer));
  }
  return known < 2 ? 0 : -gradient / curvature;
}

TEST_P(Trees, GiveEachLeafANewtonStepUnderEveryLoss) {
  for (const auto& [link, outputs] : {std::pair{Activation::identity, 2U},
                                      {Activation::sigmoid, 2U},
                                      {Activation::softmax, 3U}}) {
    const Orchard orchard(6, outputs, link);
    const Settings settings{.random = link == Activation::sigmoid,
                            .leaves = 9,
                            .rate = 0.5,
                            .l2 = 2,
                            .row_share = 0.5,
                            .focus = 0.7};
    std::vector scores(used, orchard.lesson.start);
    for (const auto& tree : planted(orchard.lesson, settings, 4).trees) {
      for (std::size_t k = 0; k < outputs * tree->leaves(); ++k)
        EXPECT_NEAR(
            tree->values()[k],
            0.5 * newton_step(orchard, *tree, k % tree->leaves(), k / tree->leaves(), scores),
            1e-4);
      for (std::size_t k = 0; k < used * outputs; ++k)
        scores[k / outputs][k % outputs] +=
            tree->values_of(k % outputs)[orchard.leaf_of(tree->splits(), k / outputs)];
    }
  }
}

TEST_P(Trees, OfAForestHoldTheMeansOfTwoOrMoreRows) {
  const Orchard orchard(6, 1, Activation::identity);
  const auto sum =
      planted(orchard.lesson,
              {.forest = true, .random = true, .leaves = 500, .leaf_rows = 1, .l2 = 1e-9}, 2);
  const model::Tree& tree = *sum.trees[1];
  EXPECT_GT(tree.leaves(), 60);
  std::vector<std::array<double, 3>> leaves(tree.leaves());
  for (std::size_t i = 0; i < used; ++i) {
    if (orchard.training[i] == 0) continue;
    auto& [rows, weight, total] = leaves[orchard.leaf_of(tree.splits(), i)];
    ++rows;
    weight += orchard.weights[i];
    total += orchard.weights[i] * orchard.targets(0, i);
  }
  for (std::size_t leaf = 0; const auto& [rows, weight, total] : leaves) {
    EXPECT_GE(rows, 2);
    EXPECT_NEAR(sum.start[0] + tree.values()[leaf++], total / weight, 1e-5);
  }
}

TEST_P(Trees, AnswerAlikeForAnyNumberOfLeavesAndRows) {
  const Orchard orchard(6, 1, Activation::identity);
  test::Dice dice(9);
  for (const std::size_t leaves : {1, 2, 17, 64, 130, 256, 257, 900}) {
    std::vector<Split> splits;
    std::vector<float> values{0};
    for (std::size_t s = 0; s + 1 < leaves; ++s) {
      const auto low = static_cast<std::uint8_t>(dice.below(3));
      splits.push_back({static_cast<std::uint16_t>(dice.below(s + 1)),
                        static_cast<std::uint16_t>(dice.below(6)), low,
                        static_cast<std::uint8_t>(low + dice.below(150))});
      values.push_back(static_cast<float>(s + 1));
    }
    const model::Tree tree(splits, values);
    for (const Rows rows : {Rows{0, used}, Rows{256, 3}}) {
      FloatMatrix scores(1, rows.count);
      tree.add_values(orchard.starts.data(), rows, scores);
      for (std::size_t i = 0; i < rows.count; ++i)
        ASSERT_EQ(scores(0, i), orchard.leaf_of(splits, rows[i])) << leaves;
    }
  }
}

TEST_P(Trees, KeepTheScoresOfRowsInOtherWindowsUpToDate) {
  Orchard orchard(6, 1, Activation::identity);
  orchard.lesson.window = 256;
  const RowList watched{0, 255, 300, 695};
  const Settings settings{.leaves = 6, .rate = 0.3};
  Planter planter(orchard.lesson, settings, watched, 1);
  for (const std::size_t trees : {3, 29}) {
    planter.grow_to(trees, [] { return true; });
    FloatMatrix scores(watched.size(), 1);
    planter.add_watched(scores);
    for (std::size_t i = 0; i < watched.size(); ++i) {
      double wanted = 0.1;
      for (const auto& tree : planter.sum().trees)
        wanted += tree->values()[orchard.leaf_of(tree->splits(), watched[i])];
      EXPECT_NEAR(scores(i, 0), wanted, 1e-5);
    }
  }
}

TEST_P(Trees, FindEachValuesBin) {
  const std::vector<float> edges{-1, 0, 2.5};
  std::vector<float> values{-INFINITY, -1, -0.5, 0, 1e-30, 2.5, 3, INFINITY, NAN};
  values.resize(256);
  std::vector<std::uint8_t> bins(256);
  kernels::find_bins(values.data(), 70, edges, 9, bins.data());
  EXPECT_THAT(std::span(bins).first(9), testing::ElementsAre(1, 1, 2, 2, 3, 3, 4, 4, 9));
  EXPECT_EQ(bins[69], 2);
}

RANKSTREAM_ON_EACH_TARGET(Trees);

TEST(Edges, GiveFewValuesABinEachAndLeaveRoomBesideACommonOne) {
  encode::BinCode code;
  encode::fit_edges({3, 1, 1, NAN, 2, 1}, 8, false, code);
  EXPECT_THAT(code.edges, testing::ElementsAre(1.5, 2.5));
  EXPECT_EQ(code.gap, 1);
  std::vector<float> values(9000);
  for (int i = 1; i <= 1000; ++i) values.push_back(static_cast<float>(i));
  encode::fit_edges(values, 64, true, code);
  EXPECT_EQ(code.edges.front(), 0.5);
  EXPECT_THAT(code.edges.size(), testing::AllOf(testing::Ge(55), testing::Le(63)));
  EXPECT_EQ(code.gap, 0);
}

TEST(Screen, SeldomDrawsColumnsThatGainNothing) {
  const std::vector<Column> columns(100, {.top = 5});
  Screen screen(columns, {.most_columns = 10});
  std::size_t hits = 0;
  for (std::uint64_t key = 0; key < 400; ++key) {
    const bool drawn = std::ranges::count(screen.draw(key), 42) > 0;
    hits += drawn && key >= 200 ? 1 : 0;
    if (drawn) screen.record({{Split{0, 42, 0, 1}}}, {{1.0F}});
    if (!drawn) screen.record({}, {});
  }
  EXPECT_GT(hits, 170);
}

}  // namespace
}  // namespace rankstream::trees
