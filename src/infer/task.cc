#include "infer/task.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/number_map.h"
#include "core/random.h"
#include "infer/counts.h"

namespace rankstream::infer {
namespace {

using Counts = std::map<double, std::size_t>;

constexpr std::size_t fewest_for_order = 8;

enum class Order { unknown, ordered, unordered };

// Some rows of each value of the target, in the order of the table.
struct ClassSample {
  RowList rows;
  std::vector<std::size_t> classes;
};

ClassSample sample_classes(const spec::TargetColumns& targets, const RowList& rows,
                           const Counts& counts) {
  struct Tally {
    std::size_t position = 0;
    std::size_t rows = 0;
    std::size_t place = 0;  // The rows seen times those wanted, modulo all of them.
  };
  NumberMap<Tally> tallies;
  for (std::size_t k = 0; const auto& [value, count] : counts) tallies[value] = {k++, count};
  const std::size_t each = std::clamp<std::size_t>(20000 / counts.size(), 4, 50);
  ClassSample sample;
  for (const std::uint32_t row : rows) {
    const double value = targets.table->at(row, targets.columns[0]);
    if (tallies.find(value) == nullptr) continue;
    Tally& tally = tallies[value];
    const bool wanted = tally.place < each;
    tally.place += each;
    if (tally.place >= tally.rows) tally.place %= tally.rows;
    if (!wanted) continue;
    sample.rows.push_back(row);
    sample.classes.push_back(tally.position);
  }
  return sample;
}

// Up to 64 of the inputs, or sums of all those of a sparse table. A level is a random number.
std::vector<std::vector<double>> sample_columns(const Dataset::Contents& data,
                                                const RowList& rows) {
  const table::Table& table = data.table;
  const std::vector<std::size_t>& inputs = data.spec.inputs;
  std::vector<std::vector<double>> columns(std::min<std::size_t>(inputs.size(), 64),
                                           std::vector<double>(rows.size()));
  std::vector<table::SparseCells::Entry> scratch;
  std::vector<std::size_t> sum_of(table.sparse ? table.columns.size() : 0, absent);
  for (std::size_t i = 0; i < inputs.size() && table.sparse; ++i)
    sum_of[inputs[i]] = i % columns.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (table.sparse) {
      for (const auto& [column, cell] : table.sparse->row(rows[i], scratch)) {
        if (sum_of[column] != absent && std::isfinite(cell)) columns[sum_of[column]][i] += cell;
      }
      continue;
    }
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const std::size_t column = inputs[k * inputs.size() / columns.size()];
      const double cell = table.at(rows[i], column);
      const bool level = table.columns[column].kind == table::Kind::text && !std::isnan(cell);
      columns[k][i] =
          level ? static_cast<double>(scramble(k, static_cast<std::uint64_t>(cell))) : cell;
      if (std::isnan(cell)) columns[k][i] = -std::numeric_limits<double>::infinity();
    }
  }
  return columns;
}

// Ranks have one scale in every column, and no wild values. Equal values share theirs. Sparse rows
// leave mostly zeros, which need no sorting.
std::vector<double> ranks_of(const std::vector<double>& values) {
  std::vector<std::pair<double, std::size_t>> sorted;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) sorted.emplace_back(values[i], i);
  }
  std::ranges::sort(sorted, {}, &std::pair<double, std::size_t>::first);
  const auto zeros = static_cast<double>(values.size() - sorted.size());
  const auto negatives = std::ranges::count_if(values, [](double x) { return x < 0; });
  std::vector<double> ranks(values.size(), static_cast<double>(negatives) + zeros / 2);
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    const double value = sorted[first].first;
    ++end;
    while (end < sorted.size() && sorted[end].first == value) ++end;
    for (std::size_t k = first; k < end; ++k)
      ranks[sorted[k].second] = static_cast<double>(first + end) / 2 + (value > 0 ? zeros : 0);
  }
  return ranks;
}

// Half the mean squared distances between the means of a column in two classes.
struct Distances {
  double any = 0;
  double neighbours = 0;
  double noise = 0;  // What both would be if the classes were all alike.
};

Distances distances_of(const std::vector<double>& values, const std::vector<std::size_t>& classes,
                       std::size_t count) {
  std::vector<double> sizes(count);
  std::vector<double> means(count);
  for (std::size_t i = 0; i < values.size(); ++i)
    means[classes[i]] += (values[i] - means[classes[i]]) / ++sizes[classes[i]];
  double within = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    within += std::pow(values[i] - means[classes[i]], 2);
  within /= static_cast<double>(values.size() - count);
  const auto all = static_cast<double>(count);
  const double mean = std::accumulate(means.begin(), means.end(), 0.0) / all;
  Distances found;
  for (std::size_t k = 0; k < count; ++k) {
    found.any += std::pow(means[k] - mean, 2) / (all - 1);
    found.noise += within / sizes[k] / all;
    if (k > 0) found.neighbours += std::pow(means[k] - means[k - 1], 2) / (2 * (all - 1));
  }
  return found;
}

// Rows with neighbouring values of a quantity are alike. Those of neighbouring classes differ as
// much as any two, or half as much if the classes are listed by family.
Order find_order(const Dataset::Contents& data, const RowList& rows, Counts counts) {
  // The mean of a row or two is mostly noise, and the ends of a quantity's range have many such.
  std::erase_if(counts, [](const auto& entry) { return entry.second < 4; });
  if (counts.size() < fewest_for_order) return Order::unknown;
  const ClassSample sample = sample_classes(data.target_columns(), rows, counts);
  const double chance = std::sqrt(2 / static_cast<double>(counts.size() - 1));
  double any = 0;
  double neighbours = 0;
  double variance = 0;
  for (const std::vector<double>& column : sample_columns(data, sample.rows)) {
    // In a table that is sorted by class, the rows' own numbers would pass for an order.
    if (std::ranges::is_sorted(column) && std::ranges::is_sorted(sample.classes)) continue;
    const Distances found = distances_of(ranks_of(column), sample.classes, counts.size());
    if (found.any <= found.noise * (1 + 6 * chance)) continue;
    any += found.any - found.noise;
    neighbours += found.neighbours - found.noise;
    variance += 1.5 * std::pow(chance * found.noise, 2);
  }
  const double doubt = 2 * std::sqrt(variance);
  if (neighbours < any / 4) return neighbours + doubt < any / 2 ? Order::ordered : Order::unknown;
  return neighbours - doubt > any / 10 ? Order::unordered : Order::unknown;
}

// The values of a quantity are commoner in some stretches than in others. The square root of a
// count has a variance of a quarter by chance alone.
bool has_smooth_counts(const Counts& counts) {
  const auto all = static_cast<double>(counts.size());
  double mean = 0;
  for (const auto& [value, count] : counts) mean += std::sqrt(count) / all;
  double any = 0;
  double neighbours = 0;
  for (double before = std::sqrt(counts.begin()->second); const auto& [value, count] : counts) {
    any += std::pow(std::sqrt(count) - mean, 2) / all;
    neighbours +=
        std::pow(std::sqrt(count) - std::exchange(before, std::sqrt(count)), 2) / (2 * all);
  }
  return any > 0.5 && neighbours < any / 2;
}

// A few of them would otherwise turn counts into classes.
void refuse_negative_counts(const spec::TargetColumns& targets, const RowList& rows,
                            const Counts& counts) {
  const auto is_negative = [&](std::size_t row) { return targets.number(row, 0) < 0; };
  const auto first = std::ranges::find_if(rows, is_negative);
  const Counts rest(counts.lower_bound(0), counts.end());
  if (first == rows.end() || rest.empty() ||
      20 * std::ranges::count_if(rows, is_negative) > std::ssize(rows) ||
      !are_counts(rest, targets.column(0).name))
    return;
  refuse(
      "{}: the target is {}, but the others look like counts, which cannot be negative. Correct "
      "it, give it to `missing`, or give `task`.",
      targets.table->place(*first, targets.columns[0]), targets.number(*first, 0));
}

bool takes_for_counts(const spec::TargetColumns& targets, const RowList& rows, const Counts& counts,
                      Warnings& warnings) {
  refuse_negative_counts(targets, rows, counts);
  if (!are_counts(counts, targets.column(0).name)) return false;
  warnings.add(
      "{}: its {} whole numbers from {} to {} are taken for counts. If they are classes, give "
      "`task=classify`.",
      targets.name(0), counts.size(), counts.begin()->first, counts.rbegin()->first);
  return true;
}

Task infer_from_whole_numbers(const Dataset::Contents& data, const RowList& rows,
                              const Counts& counts, bool weighs_classes, Warnings& warnings) {
  constexpr std::size_t few = 20;
  const bool small = counts.size() <= few;
  const spec::TargetColumns targets = data.target_columns();
  if (small && !weighs_classes && takes_for_counts(targets, rows, counts, warnings))
    return Task::regress;
  if (counts.size() <= 2 ||
      (small && counts.size() * 2 <= rows.size() && counts.size() < fewest_for_order))
    return Task::classify;
  if (counts.size() * (small ? 2 : 4) > rows.size() || counts.size() > most_classes)
    return Task::regress;

  const auto [lowest, highest] = std::pair(counts.begin()->first, counts.rbegin()->first);
  const double holes = highest - lowest + 1 - static_cast<double>(counts.size());
  const bool counting = (lowest == 0 || lowest == 1) && holes <= highest / 10;
  constexpr std::size_t recurring = 10;
  const bool regular = counting && holes == 0 && std::ranges::all_of(counts, [](const auto& entry) {
                         return entry.second >= recurring;
                       });
  if (weighs_classes && (small || counting)) return Task::classify;
  // Scattered values that have two or three rows each are measurements that happen to agree.
  if (!counting && holes > 0 && counts.size() > few / 2 && counts.size() * 4 > rows.size())
    return Task::regress;
  const Order order = find_order(data, rows, counts);
  const int for_classes =
      int{regular} + int{order == Order::unordered} - int{has_smooth_counts(counts)};
  const bool classes = small || (counting && order != Order::ordered && for_classes > 0);
  const bool plain = small ? order != Order::ordered : !regular && order != Order::unordered;
  if (!plain) {
    constexpr std::array evidence{"", " Rows with neighbouring values are alike.",
                                  " Rows with neighbouring values are not alike."};
    warnings.add(
        "{}: its {} whole numbers from {} to {} are taken for {}.{} If they are {}, give "
        "`task={}`.",
        targets.name(0), counts.size(), lowest, highest, classes ? "classes" : "a quantity",
        evidence.at(static_cast<std::size_t>(order)), classes ? "a quantity" : "classes",
        classes ? "regress" : "classify");
  }
  return classes ? Task::classify : Task::regress;
}

}  // namespace

std::map<double, std::size_t> count_values(const spec::TargetColumns& targets,
                                           const RowList& rows) {
  NumberMap<std::size_t> counts;
  for (const std::size_t row : rows) {
    ++counts[targets.table->at(row, targets.columns[0]) + 0.0];  // Adding 0 turns -0 into 0.
    if (counts.all().size() > most_classes) break;
  }
  return counts.all();
}

Task infer_task(const Dataset::Contents& data, const RowList& rows, const TaskHints& hints,
                Warnings& warnings) {
  const spec::TargetColumns targets = data.target_columns();
  if (targets.columns.size() > 1) {
    for (std::size_t k = 0; k < targets.columns.size(); ++k) {
      if (!std::ranges::all_of(rows,
                               [&](std::size_t row) { return targets.truth(row, k).has_value(); }))
        return Task::regress;
    }
    return Task::multilabel;
  }
  const table::Column& column = targets.column(0);
  // Numbers as texts are labels, unless they are measurements that hardly recur.
  const bool measured =
      std::ranges::any_of(column.values, [](double x) { return x != std::floor(x); }) &&
      column.values.size() > 20 && column.values.size() * 4 > rows.size();
  if (column.kind == table::Kind::text || hints.outputs > 1)
    return measured ? Task::regress : Task::classify;
  const Counts counts = count_values(targets, rows);
  if (std::ranges::any_of(
          counts, [](const auto& entry) { return entry.first != std::floor(entry.first); }) ||
      (hints.outputs == 1 && counts.size() > 2))
    return Task::regress;
  return infer_from_whole_numbers(data, rows, counts, hints.weighs_classes, warnings);
}

}  // namespace rankstream::infer
