#include "spec/targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "spec/summary.h"
#include "table/csv_cell.h"

namespace rankstream::spec {

double TargetColumns::weight(std::size_t row) const {
  if (weight_column == absent) return weights.empty() ? 1 : weights[row];
  const double cell = inputs->at(row, weight_column);
  if (cell < 0 || !std::isfinite(cell))
    refuse("{}: the weight is {}. Give every row a finite weight of 0 or more.",
           inputs->place(row, weight_column),
           std::isnan(cell) ? "missing" : fmt::format("{}", cell));
  return cell;
}

double TargetColumns::number(std::size_t row, std::size_t k) const {
  const double cell = table->at(row, columns[k]);
  return column(k).kind != Kind::text || std::isnan(cell)
             ? cell
             : column(k).values[static_cast<std::size_t>(cell)];
}

std::optional<double> TargetColumns::truth(std::size_t row, std::size_t k) const {
  const double cell = table->at(row, columns[k]);
  if (std::isnan(cell)) return cell;
  if (column(k).kind != Kind::text)
    return cell == 0 || cell == 1 ? std::optional(cell) : std::nullopt;
  constexpr std::array words{"0",  "1",   "0.0", "1.0", "false", "true",
                             "no", "yes", "n",   "y",   "f",     "t"};
  const std::string_view text = trim(column(k).levels[static_cast<std::size_t>(cell)]);
  const auto* found =
      std::ranges::find_if(words, [&](const char* word) { return same_word(text, word); });
  return found != words.end() ? std::optional<double>((found - words.begin()) % 2) : std::nullopt;
}

std::string TargetColumns::spell(double cell) const {
  if (column(0).kind == Kind::text) return column(0).levels[static_cast<std::size_t>(cell)];
  const auto found = column(0).remarks->spellings.find(cell);
  return found != column(0).remarks->spellings.end() ? found->second : table::spell_number(cell);
}

RowList rows_with_targets(const TargetColumns& targets, RowList rows) {
  const Table& table = *targets.table;
  for (const std::size_t column : targets.columns) {
    table.columns[column].require_usable();
  }
  std::erase_if(rows, [&](std::size_t row) {
    bool any = false;
    for (const std::size_t column : targets.columns) {
      const double value = table.at(row, column);
      if (std::abs(value) >= largest_input) {
        refuse("{}: the target {} is infinite or too large. Correct it, or drop the row.",
               table.place(row, column), value);
      }
      any = any || !std::isnan(value);
    }
    return !any;
  });
  return rows;
}

double checked_exposure(const Table& table, std::size_t row, std::size_t column) {
  const double cell = table.at(row, column);
  if (cell >= 0 && cell < largest_input) return cell;
  refuse("{}: the exposure is {}. Give every row one of 0 or more; 1 asks for the rate.",
         table.place(row, column), std::isnan(cell) ? "missing" : fmt::format("{}", cell));
}

void require_numbers(const TargetColumns& targets) {
  for (std::size_t k = 0; k < targets.columns.size(); ++k) {
    const table::Column& column = targets.column(k);
    if (column.values.size() == column.levels.size()) continue;
    if (!column.remarks->doubt.text.empty())
      refuse("{} Regression needs numbers.", column.remarks->doubt);
    refuse(
        "{}: holds text, but regression needs numbers. Name another column with `target`, or "
        "classify this one alone.",
        targets.name(k));
  }
}

TargetReader::TargetReader(TargetColumns targets, const Target& target)
    : columns(std::move(targets)), target_(target), finder_(target.output_names()) {
  if (target.classes.empty() || columns.columns.empty()) return;
  const std::vector<std::string>& levels = columns.column(0).levels;
  for (std::size_t code = 0; code < levels.size(); ++code)
    by_cell_[static_cast<double>(code)] = find(levels[code]);
  for (std::uint32_t k = 0; k < target.classes.size() && levels.empty(); ++k) {
    const std::optional<double> number = target.classes[k].number;
    if (number && by_cell_.find(*number) == nullptr) by_cell_[*number] = k;
  }
}

std::uint32_t TargetReader::label(std::size_t row) const {
  const double cell = columns.table->at(row, columns.columns[0]);
  const std::uint32_t* found = by_cell_.find(cell);
  return found != nullptr ? *found : find(columns.spell(cell));
}

double TargetReader::value(std::size_t row, std::size_t k) const {
  if (target_.answers.empty()) return columns.number(row, k);
  const std::optional<double> value = columns.truth(row, k);
  if (!value) {
    refuse(
        "{}: is neither 0 nor 1, as each of several labels must be. Correct it, classify this "
        "column alone, or give `task=regress`.",
        columns.table->place(row, columns.columns[k]));
  }
  return *value;
}

objective::Targets TargetReader::encode(const RowList& rows) const {
  objective::Targets encoded;
  if (target_.classes.empty())
    encoded.values = target_.offset.size() == 1 ? FloatMatrix::column(rows.size())
                                                : FloatMatrix(rows.size(), target_.offset.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!target_.classes.empty()) encoded.labels.push_back(label(rows[i]));
    for (std::size_t k = 0; k < target_.offset.size(); ++k)
      encoded.values(i, k) = static_cast<float>(
          (value(rows[i], k) / columns.exposure(rows[i]) - target_.offset[k]) * target_.factor[k]);
  }
  return encoded;
}

}  // namespace rankstream::spec
