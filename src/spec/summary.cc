#include "spec/summary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/pages.h"
#include "io/number.h"
#include "kernels/cells.h"

namespace rankstream::spec {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// These two return the weight of the rows.

double add_rows(const Subset& subset, Range range, const kernels::Totals& totals) {
  // Bytes in memory are read where they lie, and the kernel itself asks for them in time.
  const ArrayView& cells = subset.table.cells;
  const bool bytes = !subset.table.sparse && !subset.table.stored && subset.fences.empty() &&
                     std::holds_alternative<const std::uint8_t*>(cells.data);
  std::size_t at_once = bytes ? 2048 : 96;
  if (subset.table.sparse) at_once = 12;  // Such rows are spelled out.
  std::vector<std::vector<double>> scratch(at_once);
  std::vector<kernels::WeightedRow> rows(at_once);
  table::RowReader reader(subset.table, subset.fences);
  double total = 0;
  for (std::size_t first = range.first; first < range.end(); first += at_once) {
    Interrupt::poll();
    const std::size_t count = std::min(at_once, range.end() - first);
    reader.load(std::span(subset.rows).subspan(first, count));
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = subset.rows[first + i];
      rows[i] = {
          bytes ? table::advance(cells.data, row * cells.stride) : reader.cells(i, scratch[i]),
          subset.weight(row)};
      total += rows[i].weight;
    }
    kernels::add_cells(std::span(rows).first(count), subset.table.columns.size(), totals);
  }
  return total;
}

// The totals of one column, on one cache line, since entries come in no order.
struct alignas(64) EntryTotals {
  double shift = 0;
  double listed = 0;
  double missing = 0;
  double sum = 0;
  double squares = 0;
  double lowest = infinity;
  double highest = -infinity;
  double fraction = 0;

  void add(double value, double weight) {
    const double y = value - shift;
    sum += weight * y;
    squares += weight * y * y;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    fraction = std::max(fraction, std::abs(value * (value - 1)));
  }
};

double add_entries(const Subset& subset, Range range, const kernels::Totals& totals) {
  std::vector<EntryTotals> columns = huge_vector<EntryTotals>(subset.table.columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j].shift = totals.shift[j];
  std::vector<table::SparseCells::Entry> scratch;
  double total = 0;
  for (std::size_t i = range.first; i < range.end(); ++i) {
    const double weight = subset.weight(subset.rows[i]);
    total += weight;
    const auto entries = subset.table.sparse->row(subset.rows[i], scratch);
    for (const auto& [column, value] : entries) __builtin_prefetch(&columns[column]);
    for (const auto& [column, value] : entries) {
      columns[column].listed += weight;
      if (std::isnan(value)) {
        columns[column].missing += weight;
      } else {
        columns[column].add(value, weight);
      }
    }
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    EntryTotals& own = columns[j];
    if (own.listed < total) own.add(0, total - own.listed);
    totals.weight[j] = total - own.missing;
    totals.sum[j] = own.sum;
    totals.squares[j] = own.squares;
    totals.lowest[j] = own.lowest;
    totals.highest[j] = own.highest;
    totals.fraction[j] = own.fraction;
  }
  return total;
}

// Laid out so that the processes add up one array and take the maximum of another.
class RunningTotals {
 public:
  explicit RunningTotals(std::size_t width)
      : width_(width), sums_(huge_vector(3 * width + 1)), peaks_(huge_vector(3 * width)) {
    std::fill_n(lowest(), width, infinity);
    std::fill_n(lowest() + width, width, -infinity);
  }

  void add(const Subset& subset, Range range, const std::vector<double>& shift) {
    const kernels::Totals totals{
        shift.data(), sums_.data(),      sums_.data() + width_, sums_.data() + 2 * width_,
        lowest(),     lowest() + width_, lowest() + 2 * width_};
    sums_.back() = subset.table.is_mostly_empty() ? add_entries(subset, range, totals)
                                                  : add_rows(subset, range, totals);
    for (double& value : std::span(lowest(), width_)) value = -value;
  }

  void merge(const RunningTotals& other) {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i];
    for (std::size_t i = 0; i < peaks_.size(); ++i)
      peaks_[i] = std::max(peaks_[i], other.peaks_[i]);
  }

  void merge(Communicator& processes) {
    processes.sum(sums_);
    processes.maximum(peaks_);
  }

  [[nodiscard]] Summary column(std::size_t j, double shift) const {
    const double weight = sums_[j];
    if (weight == 0) return {.gaps = true};
    const double mean = sums_[width_ + j] / weight;
    Summary summary{
        .mean = shift + mean,
        .deviation = std::sqrt(std::max(sums_[2 * width_ + j] / weight - mean * mean, 0.0)),
        .lowest = -peaks_[j],
        .highest = peaks_[width_ + j],
        .indicator = peaks_[2 * width_ + j] == 0,
        .empty = false,
        .gaps = weight < sums_.back(),
        .missing = 1 - weight / sums_.back()};
    if (summary.lowest == summary.highest) {
      summary.mean = summary.lowest;
      summary.deviation = 0;
    }
    return summary;
  }

 private:
  double* lowest() { return peaks_.data(); }

  std::size_t width_;
  std::vector<double> sums_;   // Weights, sums and squares by column; then the weight of all rows.
  std::vector<double> peaks_;  // Negated minima, maxima, and distances from 0 and 1.
};

// Squares are taken about a value from the column, as those about zero would cancel.
std::vector<double> shifts(const Subset& subset, Communicator& processes) {
  std::vector<double> shift(subset.table.columns.size(), -infinity);
  std::vector<std::size_t> open(shift.size());
  std::iota(open.begin(), open.end(), 0);
  table::RowReader reader(subset.table, subset.fences);
  std::vector<double> scratch;
  for (std::size_t i = 0; i < subset.rows.size() && !open.empty(); ++i) {
    reader.load(std::span(subset.rows).subspan(i, 1));
    const ArrayView::Pointer cells = reader.cells(0, scratch);
    std::erase_if(open, [&](std::size_t j) {
      if (const double cell = table::cell_at(cells, j); std::isfinite(cell)) shift[j] = cell;
      return shift[j] != -infinity;
    });
  }
  processes.maximum(shift);
  std::ranges::replace(shift, -infinity, 0.0);
  return shift;
}

bool is_float(double x) {
  return static_cast<float>(x) == x ||
         io::parse_plain_number(fmt::format("{}", static_cast<float>(x))) == x;
}

// A difference that should be zero keeps only the last bits of its terms.
bool is_remainder(double x) {
  int exponent = 0;
  const double leading = std::ldexp(std::frexp(x, &exponent), 8);
  return std::abs(x) < 1e-12 && leading == std::floor(leading);
}

}  // namespace

bool Summary::is_only_rounding() const {
  const double range = highest - lowest;
  const double size = std::max(highest, -lowest);
  if (range == 0 || size >= largest_input) return false;
  if (size < 0x1p53 && lowest == std::floor(lowest) && highest == std::floor(highest)) return false;
  return range <= 1e-13 * size || (is_remainder(lowest) && is_remainder(highest)) ||
         (range <= 0x1p-21 * size && is_float(lowest) && is_float(highest));
}

std::vector<Summary> summarize(const Subset& subset, ThreadPool& pool, Communicator& processes) {
  const std::size_t width = subset.table.columns.size();
  const std::vector<double> shift = shifts(subset, processes);
  // The parts depend on the rows alone, so that an unused column cannot change the rounding.
  constexpr std::size_t rows_per_part = 2048;
  const std::size_t parts =
      std::clamp<std::size_t>(subset.rows.size() / rows_per_part, 1, pool.parts());
  std::vector<RunningTotals> totals(parts, RunningTotals(0));
  pool.run(parts, [&](std::size_t part) {
    totals[part] = RunningTotals(width);
    totals[part].add(subset, share(subset.rows.size(), parts, part), shift);
  });
  for (std::size_t part = 1; part < parts; ++part) totals[0].merge(totals[part]);
  totals[0].merge(processes);

  std::vector<Summary> summaries = huge_vector<Summary>(width);
  for (std::size_t j = 0; j < width; ++j) summaries[j] = totals[0].column(j, shift[j]);
  return summaries;
}

void require_within(const Subset& subset, std::size_t column, const Summary& summary,
                    double limit) {
  if (std::max(-summary.lowest, summary.highest) < limit) return;
  for (const std::size_t row : subset.rows) {
    const double value = subset.table.at(row, column);
    if (std::abs(value) >= limit) {
      refuse("{}: {} is {}. Correct it, or mark it as missing (an empty cell, or NaN).",
             subset.table.place(row, column), value,
             std::isinf(value) ? "infinite" : "too large to compute with");
    }
  }
}

}  // namespace rankstream::spec
