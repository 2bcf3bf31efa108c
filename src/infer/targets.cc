#include "infer/targets.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "infer/fences.h"
#include "infer/levels.h"
#include "io/json.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

namespace rankstream::infer {
namespace {

void warn_of_masked(const table::Table& table, std::size_t column, const RowList& rows,
                    Warnings& warnings) {
  const auto is_gap = [&](std::size_t row) { return std::isnan(table.at(row, column)); };
  const auto gaps = static_cast<std::size_t>(std::ranges::count_if(rows, is_gap));
  if (gaps == rows.size()) {
    refuse("{}, {}: this target has no values. Leave it out of `target`.", table.source,
           table.column_name(column));
  }
  if (gaps == 0) return;
  warnings.add(
      "{}: the target is missing ({} like this in the column). The other targets of such "
      "rows are still learned.",
      table.place(*std::ranges::find_if(rows, is_gap), column), counted(gaps, "row"));
}

// Given weights have an output for each of the labels 0, 1, 2, ..., whether these rows use it or
// not.
void add_every_output(std::vector<spec::Label>& classes, std::size_t outputs) {
  if (classes.size() >= outputs) return;
  std::vector<spec::Label> all = spec::numeric_spec(0, outputs, Task::classify).target.classes;
  const auto is_output = [&](const spec::Label& label) {
    return label.number && std::ranges::count(all, label.number, &spec::Label::number) > 0;
  };
  if (std::ranges::all_of(classes, is_output)) classes = std::move(all);
}

// Where the source has no types, labels are numbers only if those would be written back alike.
table::CellType type_of(const table::Column& column, const std::vector<spec::Label>& classes) {
  if (column.kind == table::Kind::text &&
      column.type.value_or(table::CellType::number) != table::CellType::number)
    return *column.type;
  std::set<std::string> numbers;
  const auto is_plain = [&](const spec::Label& label) {
    const std::string& text = label.text;
    const std::optional<double> value = io::parse_plain_number(text);
    if (!value || !std::isfinite(*value) ||
        (text.size() > 1 && text[0] == '0' && is_digit(text[1])))
      return false;
    if (std::abs(*value) < 0x1p53) return numbers.insert(fmt::format("{}", *value)).second;
    return label.number || (io::Json::accept(text) && io::Json::parse(text).is_number_integer());
  };
  if (std::ranges::all_of(classes, is_plain)) return table::CellType::number;
  const bool truths = classes.size() == 2 && table::parse_truth(classes[0].text) == false &&
                      table::parse_truth(classes[1].text) == true;
  return truths ? table::CellType::truth : table::CellType::text;
}

// Numbers in their order, even as texts, and then words.
std::vector<spec::Label> find_classes(const Dataset::Contents& data, const RowList& rows,
                                      Warnings& warnings) {
  const spec::TargetColumns targets = data.target_columns();
  const table::Column& column = targets.column(0);
  std::vector<spec::Label> classes;
  if (column.kind != table::Kind::text) {
    for (const auto& [value, count] : count_values(targets, rows))
      classes.push_back({targets.spell(value), value});
    return classes;
  }
  if (!column.remarks->doubt.text.empty()) warnings.add("{}", column.remarks->doubt);
  for (const spec::Level& level : find_levels({*targets.table, rows}, targets.columns[0],
                                              case_of(data, *targets.table, targets.columns[0]))) {
    if (!classes.empty() && io::fold(classes.back().text) == io::fold(level.spelling)) {
      warnings.add(
          "{}: the labels {} and {} differ only in case. Both recur, so they are two classes. If "
          "they are one, spell them alike.",
          targets.name(0), in_quotes(classes.back().text), in_quotes(level.spelling));
    }
    classes.push_back({level.spelling});
    if (level.variants.empty() || io::tidy(level.variants.back()) == level.spelling) continue;
    warnings.add(
        "{}: the label {} is rare, and is taken for {}. To keep it apart, give the column to "
        "`categorical`.",
        targets.name(0), in_quotes(level.variants.back()), in_quotes(level.spelling));
  }
  const auto key = [](const spec::Label& label) {
    const std::optional<double> number = io::parse_plain_number(label.text);
    const bool finite = number && std::isfinite(*number);
    return std::tuple(!finite, finite ? *number : 0, io::fold(label.text), label.text);
  };
  if (classes.size() <= most_classes) std::ranges::sort(classes, {}, key);
  return classes;
}

void check_classes(const spec::TargetColumns& targets, const std::vector<spec::Label>& classes,
                   std::size_t rows) {
  if (classes.size() < 2)
    refuse("{}: every label is {}, so there is nothing to learn. Name the target with `target`.",
           targets.name(0), in_quotes(classes.at(0).text));
  constexpr std::size_t many = 20;
  if (classes.size() > many && !targets.column(0).remarks->doubt.text.empty())
    refuse("{}", targets.column(0).remarks->doubt);
  if (classes.size() > most_classes || (classes.size() > many && classes.size() * 10 > rows * 9)) {
    refuse(
        "{}: has {}{} distinct labels in {} rows, too many for classes. Name another column with "
        "`target`, or give `task=regress` for numbers.",
        targets.name(0), classes.size() > most_classes ? "over " : "",
        std::min(classes.size(), most_classes), rows);
  }
}

// 0 and 1, or no and yes, say which class is looked for. Otherwise it is the rarer.
std::size_t find_positive(const spec::TargetColumns& targets, const RowList& rows,
                          const spec::Target& target) {
  const auto is_among = [&](std::size_t k, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, io::fold(target.classes[k].text)) > 0;
  };
  const auto merit = [&](std::size_t k) {
    const std::optional<double> number = io::parse_plain_number(target.classes[k].text);
    if (number == 1 || is_among(k, {"true", "yes", "positive", "pos", "present"})) return 1;
    return number == 0 || is_among(k, {"false", "no", "negative", "neg", "none", "absent"}) ? -1
                                                                                            : 0;
  };
  if ((is_among(0, {"n"}) && is_among(1, {"y"})) || (is_among(0, {"f"}) && is_among(1, {"t"})))
    return 1;
  // 1 and 2 only number the classes.
  const bool numbered = io::parse_plain_number(target.classes[1].text) > 1;
  if (merit(0) != merit(1) && !numbered) return merit(1) > merit(0) ? 1 : 0;
  const spec::TargetReader reader(targets, target);
  double lead = 0;
  for (const std::size_t row : rows)
    lead += (reader.label(row) == 1 ? 1 : -1) * targets.weight(row);
  return lead > 0 ? 0 : 1;
}

void find_answers(const spec::TargetColumns& targets, const RowList& rows, spec::Target& target) {
  const std::size_t count = targets.columns.size();
  target.offset.assign(count, 0);
  target.factor.assign(count, 1);
  target.answers.assign(count, {"0", "1"});
  const spec::TargetReader reader(targets, target);
  for (std::size_t k = 0; k < count; ++k) {
    for (const std::size_t row : rows) {
      const double value = reader.value(row, k);
      if (std::isnan(value) || targets.column(k).kind != table::Kind::text) continue;
      const auto code = static_cast<std::size_t>(targets.table->at(row, targets.columns[k]));
      target.answers[k][static_cast<std::size_t>(value)] = trim(targets.column(k).levels[code]);
    }
  }
}

}  // namespace

RowList usable_rows(const Dataset::Contents& data, std::size_t row_bytes, Warnings& warnings) {
  const spec::TargetColumns targets = data.target_columns();
  if (targets.columns.empty()) {
    refuse("{}: has no targets. Give `target` or `labels`.", data.table.source);
  }
  const table::Table& table = *targets.table;
  if (data.spec.inputs.empty()) {
    refuse(
        "{}: has no column besides the target. If it has several, name the separator with "
        "`separator`; if its labels are elsewhere, give `labels`.",
        data.table.source);
  }
  if (const std::size_t limit = usable_memory(); table.rows() > limit / row_bytes) {
    refuse(
        "{}: its {} need at least {} MiB, but the memory that can be used here is {} MiB. Use "
        "fewer rows, or a larger machine.",
        data.table.source, counted(table.rows(), "row"),
        divide_up(table.rows() * row_bytes, mebibyte), limit / mebibyte);
  }
  RowList rows = spec::rows_with_targets(targets, every_row(table));
  if (rows.empty()) {
    refuse("{}, {}: no row has a target. Name the target with `target`.", table.source,
           table.column_name(targets.columns[0]));
  }
  if (table.named && table.columns[targets.columns[0]].name.empty() &&
      rows.size() * 2 < table.rows()) {
    refuse(
        "{}, {}: has no name and is mostly empty, so it looks like notes and not like the "
        "target. Name the target with `target`, or give this column to `ignore`.",
        table.source, table.column_name(targets.columns[0]));
  }
  if (rows.size() < table.rows()) {
    std::size_t first = 0;
    while (first < rows.size() && rows[first] == first) ++first;
    const table::Column& target = table.columns[targets.columns[0]];
    warnings.add("{}: skipped {} without a target, the first on {}.{}", table.source,
                 counted(table.rows() - rows.size(), "row"), table.row_name(first),
                 target.kind != table::Kind::text || target.remarks->marker.empty()
                     ? Message()
                     : message(" The label {} is taken for a gap. If it is a class, list only the "
                               "true gaps with `dialect.missing`.",
                               in_quotes(target.remarks->marker)));
  }
  if (!data.weights.empty()) {
    std::erase_if(rows, [&](std::size_t row) { return data.weights[row] == 0; });
    if (rows.empty()) refuse("{}: every weight is 0. Give some rows more.", data.table.source);
  }
  for (std::size_t k = 0; k < targets.columns.size() && targets.columns.size() > 1; ++k)
    warn_of_masked(table, targets.columns[k], rows, warnings);
  return rows;
}

spec::Target infer_target(const Dataset::Contents& data, const RowList& rows,
                          const TaskHints& hints, Warnings& warnings) {
  const spec::TargetColumns targets = data.target_columns();
  spec::Target target = data.spec.target;
  if (target.kind == table::Kind::date)
    refuse("{}: holds dates, which cannot be predicted. Name the target with `target`.",
           targets.name(targets.columns.size() - 1));
  target.task = hints.task ? *hints.task : infer_task(data, rows, hints, warnings);
  if (target.task == Task::regress) {
    spec::require_numbers(targets);
    target.kind = table::Kind::number;
  } else if (target.task == Task::multilabel || targets.columns.size() > 1) {
    target.task = Task::multilabel;
    find_answers(targets, rows, target);
  } else {
    target.classes = find_classes(data, rows, warnings);
    check_classes(targets, target.classes, rows.size());
    add_every_output(target.classes, hints.outputs);
    target.type = type_of(targets.column(0), target.classes);
    if (target.classes.size() == 2) target.positive = find_positive(targets, rows, target);
  }
  return target;
}

// A copy of the targets alone spares a second pass over a wide table.
void fit_target_scale(const Dataset::Contents& data, const RowList& rows, Scale scale,
                      ThreadPool& pool, spec::Target& target, Warnings& warnings) {
  const spec::TargetColumns targets = data.target_columns();
  const std::size_t width = targets.columns.size();
  std::vector<double> values(targets.table->rows() * width);
  for (const std::size_t row : rows) {
    for (std::size_t k = 0; k < width; ++k) values[row * width + k] = targets.number(row, k);
  }
  const table::Table table =
      table::numeric_table("targets", {values.data(), targets.table->rows(), width});
  Communicator alone;
  const std::vector<spec::Summary> summaries =
      spec::summarize({table, rows, data.weights}, pool, alone);
  const RowList all = rows_in({0, width});
  for (const table::Fence& fence :
       find_fences({table, rows}, {all.begin(), all.end()}, summaries, true, alone)) {
    Occurrences seen;
    for (const std::size_t row : rows) {
      if (fence.excludes(table.at(row, fence.column))) seen.add(row);
    }
    warnings.add(
        "{}: the target {:.7g} lies far from the others ({} like this), and will dominate the fit. "
        "Correct it, or name it with `dialect.missing` if it means no value.",
        targets.table->place(seen.first, targets.columns[fence.column]),
        table.at(seen.first, fence.column), counted(seen.count, "row"));
  }
  for (const spec::Summary& summary : summaries) {
    target.offset.push_back(scale == Scale::none ? 0 : summary.mean);
    target.factor.push_back(scale == Scale::none || summary.deviation <= 1 / spec::largest_input
                                ? 1
                                : 1 / summary.deviation);
  }
}

}  // namespace rankstream::infer
