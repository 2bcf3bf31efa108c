#include "spec/index_base.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace rankstream::spec {
namespace {

constexpr std::size_t sampled_rows = 200;

// The places of the inputs under one reading.
using Reading = std::vector<std::size_t>;

std::size_t features_of(const Table& table) { return table.width() - (table.open_ended ? 1 : 0); }

Reading moved(Reading places, std::ptrdiff_t shift, const Table& table) {
  for (std::size_t& place : places) {
    place += static_cast<std::size_t>(shift);
    if (place >= features_of(table)) place = absent;
  }
  return places;
}

// For some rows, the sum of their cells times the weights of their columns.
std::vector<double> weighted_sums(const Table& table, const std::vector<double>& weights) {
  std::vector<double> sums(std::min(table.rows(), sampled_rows));
  std::vector<table::SparseCells::Entry> scratch;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::size_t row = i * table.rows() / sums.size();
    const auto add = [&](std::size_t column, double cell) {
      if (std::isfinite(cell)) sums[i] += weights[column] * cell;
    };
    if (table.sparse) {
      for (const auto& [column, cell] : table.sparse->row(row, scratch)) add(column, cell);
    } else {
      for (std::size_t j = 0; j < weights.size(); ++j) add(j, table.at(row, j));
    }
  }
  return sums;
}

// Whether the other reading puts the rows nearer to the training means; unset unless the rows leave
// no doubt. The difference of the two squared distances is linear in a row's cells.
std::optional<bool> weigh(const DataSpec& spec, const Table& table, const Reading& usual,
                          const Reading& other) {
  std::vector<double> weights(table.columns.size());
  for (std::size_t i = 0; i < spec.means.size(); ++i) {
    if (const auto column = table.column_at(other[i])) weights[*column] += spec.means[i];
    if (const auto column = table.column_at(usual[i])) weights[*column] -= spec.means[i];
  }
  const std::vector<double> gains = weighted_sums(table, weights);
  const auto count = static_cast<double>(gains.size());
  double sum = 0;
  double squares = 0;
  for (const double gain : gains) sum += gain;
  for (const double gain : gains) squares += std::pow(gain - sum / count, 2);
  constexpr double fewest = 10;
  constexpr double errors = 5;
  if (count < fewest || std::abs(sum) <= errors * std::sqrt(squares)) return std::nullopt;
  return sum > 0;
}

// `places` are right if the training file counted from 1, and one more if it counted from 0. Then
// the first column of these rows is one that training never filled.
bool was_zero_based(const DataSpec& spec, const Table& table, const Reading& places, Match& match) {
  if (features_of(table) < spec.width() && !table.open_ended) return false;
  if (share_filled(table, 0) > 0.1) return false;
  if (const auto sure = weigh(spec, table, moved(places, 0, table), moved(places, 1, table)))
    return *sure;
  const double by_chance =
      std::pow(1 - 0.995 * spec.first_filled, std::min(table.rows(), sampled_rows));
  if (by_chance < 0.01 && share_filled(table, 0) == 0) return true;
  match.problem = message(
      "{}: the model's LIBSVM file never used index 0, and these rows do not show whether it "
      "counted from 0 or from 1. {}",
      table.source,
      Message(table.open_ended ? "Train again with `index_base=0` or `index_base=1`."
                               : "Give `index_base=0` or `index_base=1`, here or in training."));
  return false;
}

// Columns in one unit share an extent, which then says nothing against it.
bool was_empty(const DataSpec& spec, std::size_t input) {
  const std::vector<Extent>& extents = spec.extents;
  return !spec.means.empty() && spec.means[input] == 0 &&
         (extents.size() < 2 || extents[input].lowest == 0 ||
          extents[0].lowest == extents[1].lowest);
}

}  // namespace

double share_filled(const Table& table, std::size_t column) {
  std::vector<double> weights(table.columns.size());
  weights[column] = 1;
  const std::vector<double> cells = weighted_sums(table, weights);
  const auto filled = std::ssize(cells) - std::ranges::count(cells, 0.0);
  return filled == 0 ? 0 : static_cast<double>(filled) / static_cast<double>(cells.size());
}

Match match_to_libsvm_model(const DataSpec& spec, const Table& table) {
  const std::size_t first = spec.fields[0].name == "0" ? 0 : 1;
  const std::optional<std::size_t> base = first == 0 ? 0 : spec.index_base;
  Reading places;
  for (const std::size_t field : spec.inputs) places.push_back(spec.place_of(field));
  Match match{.has_zeros = table.open_ended};
  if (table.open_ended) {
    // Files that do not say otherwise were written alike, so an index means the same in both.
    std::ptrdiff_t shift =
        static_cast<std::ptrdiff_t>(first) - (table.columns[0].name == "0" ? 0 : 1);
    if (base && table.index_base) shift = 0;
    if (!base && table.index_base == 0U && !was_zero_based(spec, table, places, match)) shift = 0;
    match.inputs = moved(places, shift, table);
    if (spec.target.names.size() == 1) match.targets = {table.width() - 1};
    return match;
  }
  const bool shifted = !base && (table.index_base ? table.index_base == 0U
                                                  : was_zero_based(spec, table, places, match));
  match.inputs = moved(places, shifted ? 1 : 0, table);
  const std::size_t used = spec.width() - (shifted ? 0 : 1);
  if (table.width() == used + 1 && !spec.targets.empty()) {
    match.targets = {used};
  } else if (table.width() > used) {
    match.doubt = message(
        "{}: has {}, but the model's LIBSVM file used none after the first {}. The others are left "
        "out.",
        table.source, counted(table.width(), "column"), used);
  }
  return match;
}

Match match_libsvm_rows(const DataSpec& spec, const Reading& places, const Table& table) {
  Match match{.inputs = moved(places, 0, table), .has_zeros = true};
  if (spec.target.names.size() == 1) match.targets = {table.width() - 1};
  const std::size_t inputs = spec.inputs.size() + spec.width() - spec.fields.size();
  if (table.index_base || features_of(table) >= inputs) return match;
  const Reading other = moved(places, -1, table);
  std::optional<bool> zero_based = weigh(spec, table, match.inputs, other);
  // A reading is wrong if it fills a column that training left empty.
  if (!zero_based && places[0] == 0 && was_empty(spec, 0) && share_filled(table, 0) > 0.1)
    zero_based = true;
  if (!zero_based && other.back() != absent && was_empty(spec, places.size() - 1) &&
      share_filled(table, table.columns.size() - 2) > 0.1)
    zero_based = false;
  if (zero_based == true) match.inputs = other;
  // Rows of zeros get the same answers either way.
  if (!zero_based && table.sparse->count() > table.rows()) {
    match.problem = message(
        "{}: uses neither index 0 nor {}, and its rows do not show whether it counts from 0 or "
        "from 1. Give `index_base=0` or `index_base=1`.",
        table.source, inputs);
  }
  return match;
}

}  // namespace rankstream::spec
