#include "features/targets.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "core/text.h"
#include "features/levels.h"
#include "features/scaling.h"
#include "io/number.h"
#include "io/unicode.h"

namespace rankstream::features {
namespace {

constexpr std::size_t most_classes = 10000;

// Stops counting once there are more values than there can be classes.
std::map<double, std::size_t> count_values(const TargetColumns& targets, const RowList& rows) {
  std::map<double, std::size_t> counts;
  for (const std::size_t row : rows) {
    ++counts[targets.table->at(row, targets.columns[0]) + 0.0];  // Adding 0 turns -0 into 0.
    if (counts.size() > most_classes) break;
  }
  return counts;
}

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
      if (const auto number =
              classes[k].number ? classes[k].number : finite_number(classes[k].text)) {
        by_number_.emplace(*number, k);
      }
    }
  }

  [[nodiscard]] std::uint32_t find(double number) const {
    const auto found = by_number_.find(number);
    return found != by_number_.end() ? found->second : unknown_class;
  }

  [[nodiscard]] std::uint32_t find(std::string_view text) const {
    if (const auto found = by_text_.find(io::fold(text)); found != by_text_.end()) {
      return found->second;
    }
    const auto number = finite_number(text);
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

}  // namespace

RowList rows_with_targets(const TargetColumns& targets, RowList rows) {
  const Table& table = *targets.table;
  for (const std::size_t column : targets.columns) {
    table.columns[column].require_usable();
  }
  std::erase_if(rows, [&](std::size_t row) {
    bool complete = true;
    for (const std::size_t column : targets.columns) {
      const double value = table.at(row, column);
      if (std::abs(value) >= largest_input) {
        refuse("{}: the target {} is infinite or too large. Correct it, or drop the row.",
               table.place(row, column), value);
      }
      complete = complete && !std::isnan(value);
    }
    return !complete;
  });
  return rows;
}

Task infer_task(const TargetColumns& targets, const RowList& rows) {
  if (targets.columns.size() > 1) return Task::regress;
  if (targets.table->columns[targets.columns[0]].kind == Kind::text) return Task::classify;
  const std::map<double, std::size_t> counts = count_values(targets, rows);
  std::size_t rarest = rows.size();
  for (const auto& [value, count] : counts) {
    if (value != std::floor(value)) return Task::regress;
    rarest = std::min(rarest, count);
  }
  constexpr std::size_t few = 20;
  if (counts.size() <= 2 || (counts.size() <= few && counts.size() * 2 <= rows.size())) {
    return Task::classify;
  }
  const double first = counts.begin()->first;
  const bool counting = (first == 0 || first == 1) &&
                        counts.rbegin()->first - first + 1 == static_cast<double>(counts.size());
  constexpr std::size_t recurring = 10;
  return counting && rarest >= recurring && counts.size() <= 1000 ? Task::classify : Task::regress;
}

std::vector<Label> find_classes(const TargetColumns& targets, const RowList& rows,
                                Warnings& warnings) {
  const Table& table = *targets.table;
  if (targets.columns.size() > 1) {
    refuse(
        "{}: has {} target columns, but a classifier takes one. Give `task=regress`, or one "
        "column of labels.",
        table.source, targets.columns.size());
  }
  const std::size_t column = targets.columns[0];
  const std::string where = fmt::format("{}, {}", table.source, table.column_name(column));
  std::vector<Label> classes;
  if (table.columns[column].kind == Kind::text) {
    if (!table.columns[column].doubt.text.empty()) warnings.add("{}", table.columns[column].doubt);
    for (const Level& level : find_levels({table, rows}, column)) {
      classes.push_back({.text = level.spelling});
      if (level.variant.empty()) continue;
      warnings.add("{}: the labels {} and {} differ only in case or spaces, so they are one class.",
                   where, in_quotes(level.spelling), in_quotes(level.variant));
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
      const double value = targets.table->at(rows[i], targets.columns[k]);
      values(i, k) = static_cast<float>((value - encoding.offset[k]) * encoding.factor[k]);
    }
  }
  return {.values = std::move(values)};
}

}  // namespace rankstream::features
