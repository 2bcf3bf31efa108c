#include "fit/tree_family.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/binned.h"
#include "fit/tree_recipes.h"
#include "trees/planter.h"

namespace rankstream::fitting {
namespace {

std::size_t trees_done(const TreeRecipe& recipe, std::size_t round) {
  return std::max(static_cast<std::size_t>(static_cast<double>(recipe.trees) * share_done(round)),
                  round + 1);
}

class TreeLearner final : public Learner {
 public:
  TreeLearner(const Binned::OfFold& fold, const TreeRecipe& recipe, std::uint64_t seed)
      : recipe_(recipe), planter_(fold.lesson, recipe.settings, fold.watched, seed) {}

  PredictorPointer advance(std::size_t round, const std::function<bool()>& go_on) override {
    if (!planter_.grow_to(trees_done(recipe_, round), go_on)) return {};
    return std::make_shared<const model::Trees>(planter_.sum());
  }
  bool add_held_out(View scores) override {
    planter_.add_watched(scores);
    return true;
  }

 private:
  TreeRecipe recipe_;
  trees::Planter planter_;
};

std::vector<double> flatten(const model::TreeSum& sum) {
  std::vector<double> numbers = sum.start;
  numbers.insert(numbers.end(), {sum.scale, static_cast<double>(sum.link)});
  for (const auto& tree : sum.trees) {
    numbers.push_back(static_cast<double>(tree->splits().size()));
    for (const kernels::Split& split : tree->splits()) {
      for (const unsigned part : {unsigned{split.leaf}, unsigned{split.column}, unsigned{split.low},
                                  unsigned{split.high}})
        numbers.push_back(part);
    }
    numbers.insert(numbers.end(), tree->values().begin(), tree->values().end());
  }
  return numbers;
}

model::TreeSum unflatten(std::span<const double> numbers, std::size_t outputs) {
  const auto take = [&](std::size_t count) {
    return std::exchange(numbers, numbers.subspan(count)).first(count);
  };
  const auto start = take(outputs);
  model::TreeSum sum{{},
                     {start.begin(), start.end()},
                     take(1)[0],
                     static_cast<Activation>(static_cast<int>(take(1)[0]))};
  while (!numbers.empty()) {
    std::vector<kernels::Split> splits(static_cast<std::size_t>(take(1)[0]));
    for (kernels::Split& split : splits) {
      const auto own = take(4);
      split = {static_cast<std::uint16_t>(own[0]), static_cast<std::uint16_t>(own[1]),
               static_cast<std::uint8_t>(own[2]), static_cast<std::uint8_t>(own[3])};
    }
    const auto values = take((splits.size() + 1) * outputs);
    sum.trees.push_back(std::make_shared<const model::Tree>(
        std::move(splits), std::vector<float>(values.begin(), values.end())));
  }
  return sum;
}

class TreeCandidate final : public Candidate {
 public:
  TreeCandidate(const FitData& data, const TreeRecipe& recipe) : data_(data), recipe_(recipe) {
    const trees::Settings& settings = recipe.settings;
    const char* kind = settings.random ? "random boosted trees" : "boosted trees";
    name = fmt::format("{}, {} leaves{}", settings.forest ? "forest" : kind, settings.leaves,
                       settings.derived ? ", derived columns" : "");
    family = ModelFamily::trees;
    encoding.binned = true;
    patience = settings.forest ? rounds : 2;
    clear_rise = 1;
    steady = !settings.forest;
    runs_its_course = settings.forest;
    const std::size_t outputs = Binned::outputs_for(data);
    const std::size_t window = Binned::window_for(data);
    // A cycle is worth about 20 multiply-adds.
    const double levels = std::log2(settings.leaves) + 1;
    const auto columns = static_cast<double>(settings.most_columns);
    const double cycles =
        settings.row_share * levels * (settings.random ? 2 + columns / 12 : 2 + columns / 6) +
        static_cast<double>(4 + 3 * outputs);
    const auto trees = static_cast<double>(recipe.trees);
    training_cost =
        20 * cycles * trees * static_cast<double>(window) / static_cast<double>(data.rows.size());
    answering_cost =
        20 * trees * (settings.forest ? 3 * levels : 1 + 0.5 * static_cast<double>(outputs));
    bytes = FloatMatrix::bytes_for(outputs, data.rows.size() + window / 8) +
            recipe.trees * (160 + settings.leaves * (12 + 4 * outputs));
    working_bytes = trees::Planter::working_bytes(settings, window, outputs);
  }

  [[nodiscard]] std::unique_ptr<Learner> learner(std::size_t fold,
                                                 std::uint64_t seed) const override {
    return std::make_unique<TreeLearner>(data_.binned->fold(fold), recipe_, seed);
  }

  [[nodiscard]] PredictorPointer gather(const PredictorPointer& own,
                                        Communicator& processes) const override {
    if (processes.count() == 1) return own;
    const std::vector<double> numbers =
        own ? flatten(dynamic_cast<const model::Trees&>(*own).sum()) : std::vector<double>();
    return std::make_shared<const model::Trees>(
        unflatten(processes.concatenate(numbers), Binned::outputs_for(data_)));
  }

  Work describe(std::size_t last, std::size_t best, CandidateReport& report) const override {
    report.features = static_cast<std::size_t>(std::ranges::count_if(
        data_.binned->fold(data_.folds.judged).columns, [&](const trees::Column& column) {
          return column.top > 0 && (recipe_.settings.derived || !column.derived);
        }));
    report.leaves = recipe_.settings.leaves;
    if (!report.loss) return {};
    report.steps = trees_done(recipe_, last);
    report.best_steps = trees_done(recipe_, best);
    report.learning_rate = recipe_.settings.forest ? 0 : recipe_.settings.rate;
    return {};
  }

 private:
  const FitData& data_;
  TreeRecipe recipe_;
};

class TreeFamily final : public Family {
 public:
  void propose(const FitData& data, const FitOptions& options,
               Candidates& candidates) const override {
    for (const TreeRecipe& recipe : tree_recipes(data, options))
      candidates.push_back(std::make_unique<TreeCandidate>(data, recipe));
  }
};

}  // namespace

const Family& tree_family() {
  static const TreeFamily family;
  return family;
}

}  // namespace rankstream::fitting
