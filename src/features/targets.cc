#include "features/targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "core/text.h"
#include "features/levels.h"
#include "features/scaling.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

namespace rankstream::features {
namespace {

std::optional<double> finite_number(std::string_view text) {
  const auto number = io::parse_plain_number(trim(text));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

// Text labels such as "2" and "10" still sort as numbers.
auto sort_key(const Label& label) {
  const auto number = finite_number(label.text);
  return std::tuple(!number.has_value(), number.value_or(0), io::fold(label.text));
}

class ClassFinder {
 public:
  explicit ClassFinder(const std::vector<Label>& classes) {
    for (std::uint32_t k = 0; k < classes.size(); ++k) {
      by_text_.emplace(io::fold(classes[k].text), k);
      if (const auto number = classes[k].number ? classes[k].number : number_of(classes[k].text)) {
        by_number_.emplace(*number, k);
      }
    }
  }

  [[nodiscard]] std::uint32_t find(double number) const {
    auto found = by_number_.find(number);
    // One format may have held the label as a float, and another as a double.
    if (found == by_number_.end())
      found = by_number_.find(number == std::floor(number) ? number : static_cast<float>(number));
    if (found == by_number_.end())
      found = by_number_.find(number_of(table::spell_number(number)).value_or(number));
    return found != by_number_.end() ? found->second : unknown_class;
  }

  [[nodiscard]] std::uint32_t find(std::string_view text) const {
    if (const auto found = by_text_.find(io::fold(text)); found != by_text_.end()) {
      return found->second;
    }
    const auto number = number_of(text) ? number_of(text) : finite_number(text);
    return number ? find(*number) : unknown_class;
  }

 private:
  std::map<std::string, std::uint32_t> by_text_;
  std::map<double, std::uint32_t> by_number_;
};

std::string spell(const Table& table, std::size_t column, double value) {
  const auto& spellings = table.columns[column].spellings;
  if (const auto found = spellings.find(value); found != spellings.end()) return found->second;
  // An array of floats holds 0.1 as 0.10000000149.
  return table.lines.empty() && static_cast<float>(value) == value && value != std::floor(value)
             ? fmt::format("{}", static_cast<float>(value))
             : fmt::format("{}", value);
}

// 0 or 1, NaN for a gap, and unset for any other cell.
std::optional<double> truth_value(const TargetColumns& targets, std::size_t row, std::size_t k) {
  const table::Column& column = targets.table->columns[targets.columns[k]];
  const double cell = targets.table->at(row, targets.columns[k]);
  if (std::isnan(cell)) return cell;
  if (column.kind != Kind::text) return cell == 0 || cell == 1 ? std::optional(cell) : std::nullopt;
  constexpr std::array words{"0",  "1",   "0.0", "1.0", "false", "true",
                             "no", "yes", "n",   "y",   "f",     "t"};
  const std::string_view text = trim(column.levels[static_cast<std::size_t>(cell)]);
  const auto* found =
      std::ranges::find_if(words, [&](const char* word) { return same_word(text, word); });
  return found != words.end() ? std::optional<double>((found - words.begin()) % 2) : std::nullopt;
}

}  // namespace

Targets Targets::subset(std::span<const std::uint32_t> rows) const {
  Targets chosen{.values = FloatMatrix(rows.size(), values.columns())};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!labels.empty()) chosen.labels.push_back(labels[rows[i]]);
    if (!weights.empty()) chosen.weights.push_back(weights[rows[i]]);
    if (!values.empty())
      copy(values.view().row_range(rows[i], 1), chosen.values.view().row_range(i, 1));
  }
  return chosen;
}

bool are_labels(const TargetColumns& targets, const RowList& rows) {
  for (std::size_t k = 0; k < targets.columns.size(); ++k) {
    if (!std::ranges::all_of(
            rows, [&](std::size_t row) { return truth_value(targets, row, k).has_value(); }))
      return false;
  }
  return targets.columns.size() > 1;
}

double target_value(const TargetColumns& targets, std::size_t row, std::size_t k, bool labels) {
  if (!labels) return targets.table->at(row, targets.columns[k]);
  const std::optional<double> value = truth_value(targets, row, k);
  if (!value) {
    refuse(
        "{}: is neither 0 nor 1, as each of several labels must be. Correct it, classify this "
        "column alone, or give `task=regress`.",
        targets.table->place(row, targets.columns[k]));
  }
  return *value;
}

TargetEncoding find_labels(const TargetColumns& targets, const RowList& rows) {
  const std::size_t count = targets.columns.size();
  TargetEncoding encoding{.task = Task::multilabel,
                          .offset = std::vector<double>(count, 0),
                          .factor = std::vector<double>(count, 1)};
  encoding.answers.assign(count, {"0", "1"});
  for (std::size_t k = 0; k < count; ++k) {
    const table::Column& column = targets.table->columns[targets.columns[k]];
    for (const std::size_t row : rows) {
      const double value = target_value(targets, row, k, true);
      if (std::isnan(value) || column.kind != Kind::text) continue;
      const auto code = static_cast<std::size_t>(targets.table->at(row, targets.columns[k]));
      encoding.answers[k][static_cast<std::size_t>(value)] = trim(column.levels[code]);
    }
  }
  return encoding;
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

std::map<double, std::size_t> count_values(const TargetColumns& targets, const RowList& rows) {
  std::map<double, std::size_t> counts;
  for (const std::size_t row : rows) {
    ++counts[targets.table->at(row, targets.columns[0]) + 0.0];  // Adding 0 turns -0 into 0.
    if (counts.size() > most_classes) break;
  }
  return counts;
}

std::vector<Label> find_classes(const TargetColumns& targets, const RowList& rows,
                                Warnings& warnings) {
  const Table& table = *targets.table;
  const std::size_t column = targets.columns[0];
  const std::string where = fmt::format("{}, {}", table.source, table.column_name(column));
  std::vector<Label> classes;
  if (table.columns[column].kind == Kind::text) {
    if (!table.columns[column].doubt.text.empty()) warnings.add("{}", table.columns[column].doubt);
    for (const Level& level : find_levels({table, rows}, column)) {
      classes.push_back({.text = level.spelling});
      if (!level.merged) continue;
      warnings.add("{}: the labels {} and {} differ only in case or spaces, so they are one class.",
                   where, in_quotes(level.spelling), in_quotes(level.variants.back()));
    }
    if (classes.size() <= most_classes) std::ranges::sort(classes, {}, sort_key);
  } else {
    for (const auto& [value, count] : count_values(targets, rows)) {
      classes.push_back({spell(table, column, value), value});
    }
  }
  if (classes.size() < 2) {
    refuse("{}: every label is {}, so there is nothing to learn. Name the target with `target`.",
           where, in_quotes(classes.at(0).text));
  }
  constexpr std::size_t many = 20;
  if (classes.size() > many && !table.columns[column].doubt.text.empty())
    refuse("{}", table.columns[column].doubt);
  if (classes.size() > most_classes ||
      (classes.size() > many && classes.size() * 10 > rows.size() * 9)) {
    refuse(
        "{}: has {}{} distinct labels in {} rows, too many for classes. Name another column with "
        "`target`, or give `task=regress` for numbers.",
        where, classes.size() > most_classes ? "over " : "", std::min(classes.size(), most_classes),
        rows.size());
  }
  return classes;
}

std::vector<std::uint32_t> class_indices(const TargetColumns& targets, const RowList& rows,
                                         const std::vector<Label>& classes) {
  const ClassFinder finder(classes);
  const table::Column& column = targets.table->columns[targets.columns[0]];
  std::vector<std::uint32_t> of_level(column.levels.size());
  std::ranges::transform(column.levels, of_level.begin(),
                         [&](const std::string& level) { return finder.find(level); });
  std::vector<std::uint32_t> indices(rows.size());
  std::ranges::transform(rows, indices.begin(), [&](std::size_t row) {
    const double cell = targets.table->at(row, targets.columns[0]);
    return column.kind == Kind::text ? of_level[static_cast<std::size_t>(cell)] : finder.find(cell);
  });
  return indices;
}

std::uint32_t find_class(const std::vector<Label>& classes, std::string_view text) {
  return ClassFinder(classes).find(text);
}

std::string label_at(const TargetColumns& targets, std::size_t row) {
  const table::Column& column = targets.table->columns[targets.columns[0]];
  const double cell = targets.table->at(row, targets.columns[0]);
  return column.kind == Kind::text ? column.levels[static_cast<std::size_t>(cell)]
                                   : spell(*targets.table, targets.columns[0], cell);
}

void require_numbers(const TargetColumns& targets) {
  for (const std::size_t column : targets.columns) {
    const table::Column& about = targets.table->columns[column];
    if (about.kind != Kind::text) continue;
    if (!about.doubt.text.empty()) refuse("{} Regression needs numbers.", about.doubt);
    refuse(
        "{}, {}: holds text, but regression needs numbers. Name another column with `target`, "
        "or classify this one alone.",
        targets.table->source, targets.table->column_name(column));
  }
}

Targets encode_targets(const TargetColumns& targets, const RowList& rows,
                       const TargetEncoding& encoding) {
  if (encoding.task == Task::classify) return {class_indices(targets, rows, encoding.classes)};
  FloatMatrix values(rows.size(), targets.columns.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < values.columns(); ++k) {
      const double value = target_value(targets, rows[i], k, encoding.task == Task::multilabel);
      values(i, k) = static_cast<float>((value - encoding.offset[k]) * encoding.factor[k]);
    }
  }
  return {.values = std::move(values)};
}

}  // namespace rankstream::features
