#include "infer/fences.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace rankstream::infer {
namespace {

// Where the ordinary values of a column lie.
struct Core {
  std::size_t column;
  double center;
  double width;
  double leap;  // A wild value lies this many times as far out as any before it.
};

bool is_usual_code(double x) {
  constexpr std::array codes{99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99999999.0};
  return std::ranges::count(codes, std::abs(x)) > 0;
}

// A code may fill much of a column, so each distinct value counts once.
std::optional<Core> core_of(std::size_t column, std::vector<double> values) {
  std::erase_if(values, [](double x) { return std::isnan(x); });
  // Only the farthest is set aside: 99 and 999 may both be prices.
  double code = 0;
  for (const double x : values) code = is_usual_code(x) && std::abs(x) > std::abs(code) ? x : code;
  const bool coded = code != 0 && std::erase(values, code) > 0;
  std::ranges::sort(values);
  // Most of a corner's pixels are blank, and the few that a sample meets say little of the others.
  const bool thin = !values.empty() && values[values.size() / 10] == values[values.size() * 8 / 10];
  values.erase(std::ranges::unique(values).begin(), values.end());
  constexpr std::size_t fewest = 5;
  if (values.size() < (coded ? 2 : fewest)) return std::nullopt;
  const std::size_t tail =
      values.size() < fewest ? 0 : std::max<std::size_t>(values.size() / 20, 1);
  const double low = values[tail];
  const double high = values[values.size() - 1 - tail];
  return Core{column, std::midpoint(low, high), high - low, thin && !coded ? 1000.0 : 10.0};
}

// Those of the columns whose deviation exceeds the width of their core in so many rows.
std::vector<Core> flattened(const spec::Subset& training, const std::vector<std::size_t>& columns,
                            std::size_t rows, const std::vector<spec::Summary>& summaries,
                            Communicator& processes) {
  rows = std::min(rows, training.rows.size());
  std::vector<double> cells(columns.size() * rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t row = training.rows[i * training.rows.size() / rows];
    if (!processes.own(training.table.rows()).contains(row)) continue;
    for (std::size_t k = 0; k < columns.size(); ++k)
      cells[k * rows + i] = training.table.at(row, columns[k]);
  }
  processes.sum(cells);
  std::vector<Core> cores;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const auto own = std::span(cells).subspan(k * rows, rows);
    const auto core = core_of(columns[k], {own.begin(), own.end()});
    if (!core || summaries[columns[k]].deviation > core->width)
      cores.push_back(core.value_or(Core{columns[k], 0, 0, 0}));
  }
  return cores;
}

// The cells outside a core, in bands whose distances from its center double, on either side.
class Outskirts {
 public:
  explicit Outskirts(const Core& core)
      : core_(core),
        counts_(2 * bands),
        peaks_(4 * bands, -std::numeric_limits<double>::infinity()) {}

  void add(double cell) {
    const double distance = std::abs(cell - core_.center) / core_.width;
    if (std::isnan(distance) || distance < 1) return;
    const auto band = std::min(static_cast<std::size_t>(std::ilogb(distance)), bands - 1);
    const std::size_t k = 2 * band + (cell < core_.center ? 0 : 1);
    ++counts_[k];
    peaks_[2 * k] = std::max(peaks_[2 * k], -distance);
    peaks_[2 * k + 1] = std::max(peaks_[2 * k + 1], distance);
  }

  // Many different values beyond a leap are a population of their own, whose sizes may matter.
  std::optional<table::Fence> fence(std::size_t rows, bool spares_common, Communicator& processes) {
    processes.sum(counts_);
    processes.maximum(peaks_);
    std::size_t spared = 0;
    for (std::size_t k = 0; k < counts_.size() && spares_common; ++k) {
      if (is_common(k, rows)) spared = k + 1;
    }
    double reach = 0.5;
    std::size_t k = 0;
    for (; k < counts_.size(); k += 2) {
      if (k >= spared && counts_[k] + counts_[k + 1] > 0 &&
          std::min(nearest(k), nearest(k + 1)) > core_.leap * reach)
        break;
      reach = std::max({reach, farthest(k), farthest(k + 1)});
    }
    double wild = 0;
    double distinct = 0;
    for (; k < counts_.size(); ++k) {
      wild += counts_[k];
      distinct += nearest(k) == farthest(k) ? 1 : counts_[k];
    }
    const auto all = static_cast<double>(rows);
    if (wild == 0 || wild > 0.9 * all || distinct > std::max(all / 200, std::min(all / 20, 5.0)))
      return std::nullopt;
    const double radius = core_.leap / 2 * reach * core_.width;
    return table::Fence{core_.column, core_.center - radius, core_.center + radius};
  }

  [[nodiscard]] std::size_t column() const { return core_.column; }

 private:
  static constexpr std::size_t bands = 64;

  [[nodiscard]] double nearest(std::size_t k) const { return -peaks_[2 * k]; }
  [[nodiscard]] double farthest(std::size_t k) const { return peaks_[2 * k + 1]; }

  // However common it is, 999 is a code for no value, and so is a number thousands of widths away.
  [[nodiscard]] bool is_common(std::size_t k, std::size_t rows) const {
    if (counts_[k] < std::max(static_cast<double>(rows) / 50, 10.0) || nearest(k) > 1000)
      return false;
    const double value = core_.center + (k % 2 == 0 ? -1 : 1) * nearest(k) * core_.width;
    return !is_usual_code(std::round(value));
  }

  Core core_;
  std::vector<double> counts_;
  std::vector<double> peaks_;  // For each band, its least distance negated, and its greatest.
};

}  // namespace

std::vector<table::Fence> find_fences(const spec::Subset& training,
                                      const std::vector<std::size_t>& columns,
                                      const std::vector<spec::Summary>& summaries,
                                      bool spares_common, Communicator& processes) {
  const table::Table& table = training.table;
  std::vector<std::size_t> suspects = columns;
  std::erase_if(suspects, [&](std::size_t j) {
    const auto [lowest, highest] = std::pair(summaries[j].lowest, summaries[j].highest);
    // Many columns within a byte's range are pixels. Infinite cells are refused elsewhere.
    return summaries[j].indicator || (spares_common && lowest == 0 && highest == 1) ||
           summaries[j].deviation == 0 || std::max(highest, -lowest) >= spec::largest_input ||
           (columns.size() > 100 && lowest >= 0 && highest <= 255);
  });
  // A few rows clear nearly every column.
  const std::vector<Core> doubtful = flattened(training, suspects, 64, summaries, processes);
  suspects.clear();
  for (const Core& core : doubtful) suspects.push_back(core.column);
  std::vector<Outskirts> outskirts;
  for (const Core& core : flattened(training, suspects, 1000, summaries, processes)) {
    if (core.width > 0) outskirts.emplace_back(core);
  }
  if (outskirts.empty()) return {};

  const Range own = processes.own(table.rows());
  const std::span<const std::uint32_t> rows(std::ranges::lower_bound(training.rows, own.first),
                                            std::ranges::lower_bound(training.rows, own.end()));
  table::RowReader reader(table);
  std::vector<double> scratch;
  in_blocks({0, rows.size()}, 96, [&](Rows block) {
    reader.load(rows.subspan(block.first, block.count));
    for (std::size_t i = 0; i < block.count; ++i) {
      const ArrayView::Pointer cells = reader.cells(i, scratch);
      for (Outskirts& each : outskirts) each.add(table::cell_at(cells, each.column()));
    }
  });
  std::vector<table::Fence> fences;
  for (Outskirts& each : outskirts) {
    if (const auto fence = each.fence(training.rows.size(), spares_common, processes))
      fences.push_back(*fence);
  }
  return fences;
}

}  // namespace rankstream::infer
