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
  std::vector<std::pair<double, std::uint32_t>> pairs(order.size());
  for (std::uint32_t k = 0; k < order.size(); ++k)
    pairs[k] = {std::isnan(keys[order[k]]) ? INFINITY : keys[order[k]], k};
  std::ranges::sort(pairs);
  for (auto& [key, place] : pairs) place = order[place];
  std::ranges::transform(pairs, order.begin(), &std::pair<double, std::uint32_t>::second);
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

// For each row, whether a fold in time order keeps its group from training: all groups that begin
// in its block, and in turn a third of the others.
std::vector<bool> groups_kept_apart(const FoldKeys& keys, const Folds& folds, std::size_t fold) {
  constexpr std::size_t turns = 3;
  Random random(0, Stream::folds);
  const RowList order = sorted_by(keys.groups, random);
  const std::vector<Range> runs = ties(keys.groups, order);
  const std::size_t held = folds.judged + fold;
  std::vector<bool> apart(order.size());
  for (std::size_t k = 0, older = 0; k < runs.size(); ++k) {
    const auto rows = std::span(order).subspan(runs[k].first, runs[k].count);
    const auto block_of = [&](std::uint32_t row) { return folds.parts[row] / parts_per_fold; };
    if (std::ranges::none_of(rows, [&](std::uint32_t row) { return block_of(row) == held; }))
      continue;
    const bool begins = block_of(std::ranges::min(rows, {}, block_of)) == held;
    if (!begins && (older++ + fold) % std::min(turns, runs.size()) != 0) continue;
    for (const std::uint32_t row : rows) apart[row] = true;
  }
  return apart;
}

Fold make_fold(const FoldKeys& keys, const Folds& folds, std::size_t number) {
  const bool timed = folds.in_time_order;
  const std::size_t held = timed ? folds.judged + number : number;
  const std::vector<bool> apart =
      timed && !keys.groups.empty() ? groups_kept_apart(keys, folds, number) : std::vector<bool>();
  Fold fold{.trains = std::vector<bool>(folds.parts.size())};
  // Room that is never written costs no memory, where growing would leave holes in the heap.
  fold.training.reserve(folds.parts.size());
  fold.held_out.reserve(folds.parts.size());
  for (std::uint32_t row = 0; row < folds.parts.size(); ++row) {
    const std::size_t block = folds.parts[row] / parts_per_fold;
    if (block == held && (apart.empty() || apart[row])) fold.held_out.push_back(row);
    if ((timed ? block >= held : block == held) || (!apart.empty() && apart[row])) continue;
    fold.training.push_back(row);
    fold.trains[row] = true;
  }
  fold.training.shrink_to_fit();
  fold.held_out.shrink_to_fit();
  return fold;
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
    Fold& fold = folds.all.emplace_back(make_fold(keys, folds, k));
    if (fold.held_out.size() <= most_held_out / count) continue;
    RowList sample = random.sample(fold.held_out.size(), most_held_out / count);
    std::ranges::sort(sample);
    for (std::uint32_t& place : sample) place = fold.held_out[place];
    fold.unsampled.reserve(fold.held_out.size() - sample.size());
    std::ranges::set_difference(fold.held_out, sample, std::back_inserter(fold.unsampled));
    fold.held_out = std::move(sample);
  }
  folds.all.push_back({.training = rows_in({0, rows}), .trains = std::vector<bool>(rows, true)});
  return folds;
}

}  // namespace rankstream::fitting
