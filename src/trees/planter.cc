#include "trees/planter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "kernels/sparse.h"
#include "trees/monotone.h"

namespace rankstream::trees {

// What growing needs for one window. It is freed between rounds, when other learners want the
// cache.
struct Planter::Bench {
  Bench(const Lesson& lesson, const Settings& settings)
      : grower(settings, lesson.window),
        gradients(FloatMatrix::for_overwrite(lesson.outputs() + 1, lesson.window)),
        curvatures(FloatMatrix::for_overwrite(lesson.outputs() + 1, lesson.window)),
        weights(lesson.window),
        leaves(lesson.window) {}

  Grower grower;
  FloatMatrix gradients;  // The last row is the mixture.
  FloatMatrix curvatures;
  std::vector<float> weights;
  std::vector<std::uint8_t> leaves;
  std::size_t window = absent;
  Range rows;
};

Planter::Planter(const Lesson& lesson, const Settings& settings, const RowList& watched,
                 std::uint64_t seed)
    : lesson_(lesson),
      settings_(settings),
      watched_(watched),
      seed_(seed),
      screen_(lesson.columns, settings),
      sum_{.start = settings.forest ? lesson.means : lesson.start,
           .link = settings.forest ? lesson.objective->link() : Activation::identity},
      scores_(lesson.outputs(), settings.forest ? watched.size() : lesson.rows()),
      applied_(lesson.windows()) {
  for (const Column& column : lesson.columns) {
    columns_.push_back(column.bins);
    monotone_ = monotone_ || column.direction != 0;
  }
  for (std::size_t k = 0; k < lesson.outputs() && !settings.forest; ++k)
    fill(scores_.view().row_range(k, 1), static_cast<float>(lesson.start[k]));
}

std::size_t Planter::working_bytes(const Settings& settings, std::size_t window,
                                   std::size_t outputs) {
  const std::size_t width = round_up(settings.most_columns, kernels::group_columns);
  return window * (32 + width) + 2 * FloatMatrix::bytes_for(outputs + 1, window) +
         settings.leaves * (settings.random ? 64 : 256 * width * sizeof(kernels::Terms));
}

Range Planter::rows_of(std::size_t window) const {
  const std::size_t first = window * lesson_.window;
  return {first, std::min(lesson_.window, lesson_.rows() - first)};
}

// A few rows at a time, whose bins then stay in the cache for all the trees.
void Planter::catch_up(std::size_t window) {
  constexpr std::size_t together = 8 * kernels::leaf_block;
  const Range rows = rows_of(window);
  const auto missed = std::span(sum_.trees).subspan(applied_[window]);
  for (std::size_t first = rows.first; first < rows.end(); first += together) {
    const std::size_t count = std::min(together, rows.end() - first);
    for (const auto& tree : missed)
      tree->add_values(columns_.data(), {first, count}, scores_.view().column_range(first, count));
  }
  applied_[window] = sum_.trees.size();
}

void Planter::enter(std::size_t window, Bench& bench) {
  if (std::exchange(bench.window, window) == window) return;
  const Range rows = bench.rows = rows_of(window);
  for (std::size_t i = 0; i < rows.count; ++i)
    bench.weights[i] = static_cast<float>(lesson_.training[rows.first + i]) *
                       (lesson_.weights != nullptr ? lesson_.weights[rows.first + i] : 1);
  if (!settings_.forest) {
    catch_up(window);
    return;
  }
  // A forest's trees all fit the targets themselves, by least squares.
  const View means =
      bench.gradients.view().row_range(0, lesson_.outputs()).column_range(0, rows.count);
  for (std::size_t k = 0; k < means.rows; ++k)
    fill(means.row_range(k, 1), static_cast<float>(lesson_.means[k]));
  objective::objective_for(Activation::identity)
      .differentiate(means, lesson_.targets.column_range(rows.first, rows.count),
                     bench.weights.data(), {bench.gradients, bench.curvatures});
}

// Boosting takes the outputs in turn. A forest's tree must part them all, so it mixes them.
std::vector<kernels::Split> Planter::split(Bench& bench, std::uint64_t key) {
  const std::size_t outputs = lesson_.outputs();
  std::size_t followed = sum_.trees.size() % outputs;
  const View gradients = bench.gradients;
  const View curvatures = bench.curvatures;

  if (outputs > 1 && settings_.forest) {
    followed = outputs;
    std::fill_n(gradients.row(followed), bench.rows.count, 0);
    std::fill_n(curvatures.row(followed), bench.rows.count, 0);
    Random random(key, Stream::members);
    for (std::size_t k = 0; k < outputs; ++k) {
      const float factor = random.symmetric();
      kernels::blend_row(1, gradients.row(followed), factor, gradients.row(k), bench.rows.count);
      kernels::blend_row(1, curvatures.row(followed), factor * factor, curvatures.row(k),
                         bench.rows.count);
    }
  }
  auto splits = bench.grower.grow(gradients.row(followed), curvatures.row(followed), key);
  screen_.record(splits, bench.grower.gains());
  return splits;
}

// A Newton step in each leaf, from all its rows and not only those that chose the splits.
std::vector<float> Planter::boost(const std::vector<kernels::Split>& splits, Bench& bench) {
  constexpr double longest_step = 4;  // Far from the answer, curvature says little.
  const double limit = lesson_.objective->is_quadratic() ? INFINITY : longest_step;
  const std::size_t leaves = splits.size() + 1;
  const auto [first, count] = bench.rows;
  kernels::find_leaves(splits, columns_.data(), first, count, bench.leaves.data());
  std::vector<float> values;
  values.reserve(leaves * lesson_.outputs());
  const auto number = static_cast<double>(sum_.trees.size());
  const double rate =
      std::lerp(settings_.first_rate, settings_.rate,
                std::min((number + 1) / static_cast<double>(settings_.warmup + 1), 1.0));
  std::vector<double> sums;
  for (std::size_t k = 0; k < lesson_.outputs(); ++k) {
    sums.assign(2 * leaves, 0);
    kernels::sum_leaves(bench.gradients.view().row(k), bench.curvatures.view().row(k),
                        bench.leaves.data(), count, sums);
    // A leaf has two rows, but perhaps only one with this target, which it must not store.
    std::vector<std::size_t> known(leaves, lesson_.masked ? 0 : 2);
    for (std::size_t i = 0; i < count && lesson_.masked; ++i)
      known[bench.leaves[i]] += bench.curvatures(k, i) > 0 ? 1 : 0;
    for (std::size_t leaf = 0; leaf < leaves; ++leaf) {
      const double step =
          known[leaf] < 2 ? 0 : -sums[2 * leaf] / (sums[2 * leaf + 1] + settings_.l2);
      values.push_back(static_cast<float>(rate * std::clamp(step, -limit, limit)));
    }
    if (monotone_) {
      for (std::size_t leaf = 0; leaf < leaves; ++leaf)
        sums[leaf] = sums[2 * leaf + 1] + settings_.l2;
      keep_directions(splits, lesson_.columns, std::span(sums).first(leaves),
                      std::span(values).last(leaves));
    }
    kernels::add_leaf_values(std::span(values).last(leaves), bench.leaves.data(), count,
                             &scores_(k, first));
  }
  ++applied_[bench.window];
  return values;
}

std::vector<float> Planter::average(std::size_t leaves, const Bench& bench) const {
  std::vector<float> values;
  values.reserve(leaves * lesson_.outputs());
  for (std::size_t k = 0; k < lesson_.outputs(); ++k) {
    for (std::size_t leaf = 0; leaf < leaves; ++leaf) {
      double gradient = 0;
      double curvature = settings_.l2;
      std::size_t known = 0;
      for (const std::uint32_t row : bench.grower.rows_of(leaf)) {
        gradient += bench.gradients(k, row);
        curvature += bench.curvatures(k, row);
        known += bench.curvatures(k, row) > 0 ? 1 : 0;
      }
      values.push_back(known < 2 ? 0 : static_cast<float>(-gradient / curvature));
    }
  }
  return values;
}

bool Planter::grow_to(std::size_t trees, const std::function<bool()>& go_on) {
  Bench bench(lesson_, settings_);
  constexpr std::size_t trees_per_window = 8;
  while (sum_.trees.size() < trees) {
    if (!go_on()) return false;
    const std::size_t number = sum_.trees.size();
    const std::uint64_t key = scramble(seed_, number);
    const std::size_t window = number / trees_per_window % lesson_.windows();
    if (window != bench.window || number % settings_.trees_per_draw == 0) {
      const std::vector<std::uint16_t>& chosen = screen_.draw(key);
      if (chosen.empty()) {
        sum_.trees = {std::make_shared<const model::Tree>(std::vector<kernels::Split>(),
                                                          std::vector<float>(lesson_.outputs()))};
        break;
      }
      enter(window, bench);
      bench.grower.pack(lesson_.columns, chosen, bench.rows);
    }
    const auto [first, count] = bench.rows;
    if (!settings_.forest)
      lesson_.objective->differentiate(scores_.view().column_range(first, count),
                                       lesson_.targets.column_range(first, count),
                                       bench.weights.data(), {bench.gradients, bench.curvatures});
    std::vector<kernels::Split> splits = split(bench, scramble(key, absent));
    std::vector<float> values =
        settings_.forest ? average(splits.size() + 1, bench) : boost(splits, bench);
    for (float& value : values) value += 0.0F;  // A sum over processes would turn -0 into 0.
    const auto& tree = sum_.trees.emplace_back(
        std::make_shared<const model::Tree>(std::move(splits), std::move(values)));
    if (!settings_.forest) continue;
    tree->add_values(columns_.data(), {0, watched_.size(), watched_.data()}, scores_);
    // One more tree gives the constant answer, so that no answer is certain.
    sum_.scale =
        1 / static_cast<double>(sum_.trees.size() + (sum_.link == Activation::identity ? 0 : 1));
  }
  return true;
}

void Planter::add_watched(View scores) {
  if (settings_.forest) {
    sum_.add_scores(scores_, 1, scores);
    return;
  }
  const std::size_t first = scores.columns - lesson_.outputs();
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const std::size_t window = watched_[i] / lesson_.window;
    if (applied_[window] < sum_.trees.size()) catch_up(window);
    for (std::size_t k = 0; k < lesson_.outputs(); ++k)
      scores(i, first + k) += scores_(k, watched_[i]);
  }
}

}  // namespace rankstream::trees
