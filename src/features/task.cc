#include "features/task.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "features/infer_task.h"
#include "features/range_audit.h"
#include "features/scaling.h"

namespace rankstream::features {
namespace {

void warn_of_masked(const Table& table, std::size_t column, const RowList& rows,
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
std::vector<Label> with_every_output(std::vector<Label> classes, std::size_t outputs) {
  if (classes.size() >= outputs) return classes;
  std::vector<Label> all = no_preprocessing(0, outputs, Task::classify).targets.classes;
  const auto is_output = [&](const Label& label) {
    return label.number && std::ranges::count(all, label.number, &Label::number) > 0;
  };
  return std::ranges::all_of(classes, is_output) ? all : classes;
}

}  // namespace

RowList usable_rows(const Dataset::Contents& data, Warnings& warnings) {
  const TargetColumns targets = target_columns(data, data.schema.targets);
  if (targets.columns.empty()) {
    refuse("{}: has no targets. Give `target` or `labels`.", data.table.source);
  }
  const Table& table = *targets.table;
  if (data.schema.inputs.empty()) {
    refuse(
        "{}: has no column besides the target. If it has several, name the separator with "
        "`separator`; if its labels are elsewhere, give `labels`.",
        data.table.source);
  }
  RowList rows = rows_with_targets(targets, every_row(table));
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
                 target.kind != Kind::text || target.marker.empty()
                     ? Message()
                     : message(" The label {} is taken for a gap. If it is a class, list only the "
                               "true gaps with `dialect.missing`.",
                               in_quotes(target.marker)));
  }
  if (!data.weights.empty()) {
    std::erase_if(rows, [&](std::size_t row) { return data.weights[row] == 0; });
    if (rows.empty()) refuse("{}: every weight is 0. Give some rows more.", data.table.source);
  }
  for (std::size_t k = 0; k < targets.columns.size() && targets.columns.size() > 1; ++k)
    warn_of_masked(table, targets.columns[k], rows, warnings);
  return rows;
}

TargetEncoding choose_task(const Dataset::Contents& data, const RowList& rows,
                           const TaskHints& hints, Warnings& warnings) {
  const TargetColumns targets = target_columns(data, data.schema.targets);
  if (data.schema.target_kind == Kind::date) {
    refuse("{}, {}: holds dates, which cannot be predicted. Name the target with `target`.",
           targets.table->source, targets.table->column_name(targets.columns.back()));
  }
  const Task task = hints.task ? *hints.task : infer_task(data, rows, hints, warnings);
  if (task == Task::regress) {
    require_numbers(targets);
    return {};
  }
  if (task == Task::multilabel || targets.columns.size() > 1) return find_labels(targets, rows);
  return {Task::classify, with_every_output(find_classes(targets, rows, warnings), hints.outputs)};
}

// A copy of the targets alone spares a second pass over a wide table.
void fit_target_scale(const Dataset::Contents& data, const RowList& rows, Scale scale,
                      ThreadPool& pool, TargetEncoding& encoding, Warnings& warnings) {
  const TargetColumns targets = target_columns(data, data.schema.targets);
  const std::size_t width = targets.columns.size();
  std::vector<double> values(targets.table->rows() * width);
  for (const std::size_t row : rows) {
    for (std::size_t k = 0; k < width; ++k)
      values[row * width + k] = targets.table->at(row, targets.columns[k]);
  }
  const Table table =
      table::numeric_table("targets", {values.data(), targets.table->rows(), width});
  Communicator alone;
  std::vector<Summary> summaries = summarize({table, rows, data.weights}, pool, alone);
  warn_of_wild_targets({table, rows}, summaries, *targets.table, targets.columns, warnings);
  for (Summary& summary : summaries) summary.indicator = false;
  fit_scale(summaries, scale == Scale::none ? Scale::none : Scale::standard, encoding.offset,
            encoding.factor);
}

std::vector<double> weigh_classes(const Dataset::Contents& data, const RowList& rows,
                                  const TargetEncoding& encoding, bool balance,
                                  const std::map<std::string, double>& by_label) {
  if (!balance && by_label.empty()) return {};
  if (encoding.task != Task::classify) {
    refuse("`class_weights` needs classes, but the task is {}.",
           encoding.task == Task::regress ? "regression" : "multilabel");
  }
  const std::vector<Label>& classes = encoding.classes;
  std::vector<double> weights(classes.size(), balance ? 0 : 1);
  if (balance) {
    const Subset subset{data.table, rows, data.weights};
    const auto labels = class_indices(target_columns(data, data.schema.targets), rows, classes);
    for (std::size_t i = 0; i < rows.size(); ++i) weights[labels[i]] += subset.weight(rows[i]);
    for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;
  }
  for (const auto& [label, weight] : by_label) {
    const std::uint32_t index = find_class(classes, label);
    if (index == unknown_class) {
      std::vector<std::string> known(classes.size());
      std::ranges::transform(classes, known.begin(), [](auto& c) { return in_quotes(c.text); });
      refuse("`class_weights` names {}, which is no class. The classes are {}.", in_quotes(label),
             some_of(known));
    }
    weights[index] *= weight;
  }
  return weights;
}

std::vector<float> row_weights(const Dataset::Contents& data, const RowList& rows,
                               const std::vector<std::uint32_t>& labels,
                               const std::vector<double>& class_weights, Communicator& processes) {
  if (data.weights.empty() && class_weights.empty()) return {};
  const Subset subset{data.table, rows, data.weights};
  std::vector<double> weights(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    weights[i] = subset.weight(rows[i]) * (class_weights.empty() ? 1 : class_weights[labels[i]]);
  const double mean = processes.total(std::accumulate(weights.begin(), weights.end(), 0.0)) /
                      static_cast<double>(processes.total(rows.size()));
  if (mean <= 0 || !std::isfinite(mean)) {
    refuse(
        "The rows' weights have a mean of {}. Give `weights` and `class_weights` ordinary "
        "positive numbers.",
        mean);
  }
  std::vector<float> scaled(rows.size());
  std::ranges::transform(weights, scaled.begin(),
                         [&](double weight) { return static_cast<float>(weight / mean); });
  return scaled;
}

}  // namespace rankstream::features
