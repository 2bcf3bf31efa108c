#include "model/query.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "features/match.h"
#include "io/unicode.h"
#include "model/score.h"

namespace rankstream::model {

std::size_t run_rows(std::size_t numbers_per_row) {
  return std::clamp<std::size_t>((std::size_t{1} << 17U) / numbers_per_row, 512, 16384);
}

Predictions blank_predictions(std::size_t rows, const features::TargetEncoding& encoding) {
  return {rows, encoding.outputs(), std::vector<double>(rows * encoding.outputs()),
          std::vector<std::size_t>(encoding.task == Task::classify ? rows : 0)};
}

void store(ConstView outputs, std::size_t first, const features::TargetEncoding& encoding,
           Predictions& predictions) {
  for (std::size_t i = 0; i < outputs.rows; ++i) {
    const float* out = outputs.row(i);
    double* values = &predictions.values[(first + i) * outputs.columns];
    if (encoding.task == Task::classify) {
      const double sum = std::accumulate(out, out + outputs.columns, 0.0);
      std::transform(out, out + outputs.columns, values, [&](double p) { return p / sum; });
      predictions.classes[first + i] =
          static_cast<std::size_t>(std::max_element(out, out + outputs.columns) - out);
      continue;
    }
    for (std::size_t k = 0; k < outputs.columns; ++k)
      values[k] = out[k] / encoding.factor[k] + encoding.offset[k];
  }
}

void require_finite(const Predictions& predictions, const features::Table& table,
                    const features::RowList& rows) {
  const auto bad =
      std::ranges::find_if(predictions.values, [](double v) { return !std::isfinite(v); });
  if (bad == predictions.values.end()) return;
  const auto row = static_cast<std::size_t>(bad - predictions.values.begin()) / predictions.columns;
  refuse(
      "{}, {}: the network overflows on this row, whose values lie far outside those it was "
      "made for. Check their units.",
      table.source, table.row_name(rows[row]));
}

Predictions collect(std::size_t rows, std::size_t columns, const Answerer& answer,
                    Warnings& warnings) {
  Predictions all{.rows = rows, .columns = columns};
  all.values.reserve(rows * columns);
  all.score = answer(warnings, [&](const Predictions& run) {
    all.values.insert(all.values.end(), run.values.begin(), run.values.end());
    all.classes.insert(all.classes.end(), run.classes.begin(), run.classes.end());
  });
  all.warnings = warnings.all();
  return all;
}

void Query::for_each_run(std::size_t numbers_per_row,
                         const std::function<void(const features::RowList&)>& action) const {
  const Range own = processes_.own(data_.table.rows());
  features::in_blocks({own.first, own.count}, run_rows(numbers_per_row), [&](features::Rows run) {
    action(features::rows_in({run.first, run.count}));
  });
}

void Query::find_targets(const features::Schema& schema, const features::TargetEncoding& encoding,
                         bool needed, Warnings& warnings) {
  try {
    scored_ = processes_.total(count_targets(schema, encoding.task));
  } catch (const InputError& problem) {
    if (needed || data_.labels) throw;
    warnings.add("There is no score. {}", problem.what());
  }
  if (needed && scored_ == 0) {
    refuse("{}: has no targets to test against. Add the target column, or give `test_labels`.",
           data_.table.source);
  }
  if (needed && encoding.task == Task::classify) require_known_labels(encoding.classes);
  if (scored_ > 0 && scored_ < data_.table.rows()) {
    warnings.add("{}: the score leaves out {} without a target.", targets_.table->source,
                 counted(data_.table.rows() - scored_, "row"));
  }
}

// A class that training lacked is only wrong. Labels that are spelled otherwise make the score
// void.
void Query::require_known_labels(const std::vector<features::Label>& classes) const {
  features::Occurrences unknown;
  for_each_run(1, [&](const features::RowList& run) {
    const features::RowList rows = features::rows_with_targets(targets_, run);
    const std::vector<std::uint32_t> labels = features::class_indices(targets_, rows, classes);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (labels[i] == features::unknown_class) unknown.add(rows[i]);
    }
  });
  features::merge({&unknown, 1}, processes_);
  if (unknown.count == 0) return;
  const std::string label = features::label_at(targets_, unknown.first);
  const auto twin = std::ranges::find_if(classes, [&](const features::Label& known) {
    return !known.number && io::split_words(known.text) == io::split_words(label);
  });
  if (unknown.count < scored_ && (twin == classes.end() || unknown.count * 5 < scored_)) return;
  std::vector<std::string> known;
  for (const features::Label& each :
       twin != classes.end() ? std::span(twin, 1) : std::span(classes))
    known.push_back(in_quotes(each.text));
  refuse(
      "{}: the label {} was not in training, which had {}. {} of the {} rows have such labels. "
      "Spell them as in training.",
      targets_.table->place(unknown.first, targets_.columns[0]), in_quotes(label), some_of(known),
      unknown.count, scored_);
}

// Returns how many of this process's rows have them.
std::size_t Query::count_targets(const features::Schema& schema, Task task) {
  targets_ = features::target_columns(data_, features::match_columns(schema, data_.table).targets);
  if (targets_.columns.empty()) return 0;
  if (targets_.columns.size() != schema.target_names.size()) {
    refuse("{}: has {}, but the model has {}. Give labels of the kind it was trained on.",
           targets_.table->source, counted(targets_.columns.size(), "column"),
           counted(schema.target_names.size(), "target"));
  }
  if (task == Task::regress) features::require_numbers(targets_);
  std::size_t count = 0;
  for_each_run(1, [&](const features::RowList& rows) {
    count += features::rows_with_targets(targets_, rows).size();
    if (task == Task::multilabel) static_cast<void>(features::find_labels(targets_, rows));
  });
  return count;
}

std::optional<Score> Query::answer(const features::TargetEncoding& encoding,
                                   std::size_t numbers_per_row, const Evaluate& evaluate,
                                   Warnings& warnings, const Listener& listener) const {
  Scorer scorer(targets_, encoding, scored_);
  for_each_run(numbers_per_row, [&](const features::RowList& rows) {
    const Predictions predictions = evaluate(rows);
    if (scored_ > 0) scorer.add(predictions, rows);
    if (listener) listener(predictions);
  });
  return scored_ > 0 ? std::optional(scorer.finish(processes_, warnings)) : std::nullopt;
}

}  // namespace rankstream::model
