#include "fit/folds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"

namespace rankstream::fitting {
namespace {

constexpr std::size_t parts_per_fold = 4;

// Rows in the order of their keys, with ties at random.
RowList sorted_by(const std::vector<double>& keys, Random& random) {
  RowList order = random.permutation(keys.size());
  std::vector<std::uint32_t> place(order.size());
  for (std::uint32_t k = 0; k < order.size(); ++k) place[order[k]] = k;
  std::ranges::sort(order, {}, [&](std::uint32_t i) {
    return std::pair(std::isnan(keys[i]) ? INFINITY : keys[i], place[i]);
  });
  return order;
}

// The runs of equal keys in `order`.
std::vector<Range> ties(const std::vector<double>& keys, const RowList& order) {
  std::vector<Range> runs;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k == 0 || keys[order[k]] != keys[order[k - 1]]) runs.push_back({k, 0});
    ++runs.back().count;
  }
  return runs;
}

void set_part(const RowList& order, Range run, std::size_t part, Folds& folds) {
  for (const std::uint32_t row : std::span(order).subspan(run.first, run.count))
    folds.parts[row] = static_cast<std::uint32_t>(part);
}

// Each band of neighbouring strata gives one row to every fold. Which one is left to chance, or
// each fold's targets would lie a little above those of the fold before.
void deal_rows(const std::vector<double>& strata, Random& random, Folds& folds) {
  const RowList order = sorted_by(strata, random);
  for (std::size_t first = 0, band = 0; first < order.size(); first += folds.judged, ++band) {
    const RowList turns = random.permutation(folds.judged);
    for (std::size_t k = 0; k < folds.judged && first + k < order.size(); ++k)
      set_part(order, {first + k, 1}, turns[k] * parts_per_fold + band % parts_per_fold, folds);
  }
}

// The largest group first, each to the fold that has the fewest rows.
void deal_groups(const std::vector<double>& groups, Random& random, Folds& folds) {
  const RowList order = sorted_by(groups, random);
  const std::vector<Range> runs = ties(groups, order);
  std::vector<double> sizes(runs.size());
  std::ranges::transform(runs, sizes.begin(),
                         [](Range run) { return -static_cast<double>(run.count); });
  std::vector<std::size_t> rows(folds.judged);
  std::vector<std::size_t> dealt(folds.judged);
  for (const std::uint32_t group : sorted_by(sizes, random)) {
    const auto fold = static_cast<std::size_t>(std::ranges::min_element(rows) - rows.begin());
    rows[fold] += runs[group].count;
    set_part(order, runs[group], fold * parts_per_fold + dealt[fold]++ % parts_per_fold, folds);
  }
}

// The first block, which no fold holds out, is the earlier half of the rows. Equal times share a
// part, and every block gets at least one time.
void deal_times(const std::vector<double>& times, Random& random, Folds& folds) {
  const RowList order = sorted_by(times, random);
  const std::vector<Range> runs = ties(times, order);
  const std::size_t count = folds.judged;
  for (std::size_t k = 0, part = 0; k < runs.size(); ++k) {
    const std::size_t due = runs[k].first * folds.part_count / order.size();
    const std::size_t next_block = std::max(part / parts_per_fold + 1, count);
    const std::size_t blocks_left = 2 * count - next_block;
    if (k > 0)
      part = runs.size() - k <= blocks_left ? next_block * parts_per_fold
                                            : std::clamp(due, part, next_block * parts_per_fold);
    set_part(order, runs[k], part, folds);
  }
}

}  // namespace

std::size_t most_folds(const FoldKeys& keys) {
  Random random(0, Stream::folds);
  if (!keys.times.empty()) return ties(keys.times, sorted_by(keys.times, random)).size() - 1;
  return keys.groups.empty() ? keys.strata.size()
                             : ties(keys.groups, sorted_by(keys.groups, random)).size();
}

Folds make_folds(const FoldKeys& keys, std::size_t count, std::size_t most_held_out,
                 std::uint64_t seed) {
  const std::size_t rows = keys.strata.size();
  const bool timed = !keys.times.empty();
  Folds folds{.judged = count,
              .parts = std::vector<std::uint32_t>(rows),
              .part_count = count * parts_per_fold * (timed ? 2 : 1),
              .in_time_order = timed};
  Random random(seed, Stream::folds);
  if (timed) {
    deal_times(keys.times, random, folds);
  } else if (!keys.groups.empty()) {
    deal_groups(keys.groups, random, folds);
  } else {
    deal_rows(keys.strata, random, folds);
  }
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t held = timed ? count + k : k;
    Fold& fold = folds.all.emplace_back(Fold{.kept = !timed});
    for (std::uint32_t row = 0; row < rows; ++row) {
      const std::size_t block = folds.parts[row] / parts_per_fold;
      if (block == held) fold.held_out.push_back(row);
      if (timed ? block < held : block != held) fold.training.push_back(row);
    }
    fold.training.shrink_to_fit();
    if (fold.held_out.size() <= most_held_out / count) continue;
    RowList sample = random.sample(fold.held_out.size(), most_held_out / count);
    std::ranges::sort(sample);
    for (std::uint32_t& place : sample) place = fold.held_out[place];
    fold.held_out = std::move(sample);
  }
  // Those folds never train on the latest rows, which matter most.
  constexpr std::size_t refits = 3;
  if (timed) folds.all.insert(folds.all.end(), refits, {rows_in({0, rows})});
  return folds;
}

}  // namespace rankstream::fitting
