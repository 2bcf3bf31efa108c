#include "fit/fit_data.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.h"
#include "encodings/fit_encoder.h"
#include "features/admission.h"
#include "features/task.h"
#include "fit/statistics.h"
#include "io/unicode.h"

namespace rankstream::fitting {
namespace {

std::size_t one_column(const Dataset::Contents& data, const std::string& name,
                       const Message& option) {
  const std::vector<std::size_t> found = features::find_columns(data.table, name, option);
  if (found.size() != 1 || found[0] == features::absent)
    refuse("{} names {} columns with values. Give one.", option,
           found.size() > 1 ? found.size() : 0);
  if (std::ranges::count(data.schema.targets, found[0]) > 0) {
    refuse(
        "{}, {}: is the target, so it cannot also be given to {}. Name the target with `target`.",
        data.table.source, data.table.column_name(found[0]), option);
  }
  data.table.columns[found[0]].require_usable();
  features::require_listed(data.table, found[0]);
  return found[0];
}

// Texts that differ only in case or spaces are one group, as they are one level.
std::vector<double> read_groups(const features::Table& table, std::size_t column,
                                const RowList& rows) {
  std::map<std::string, double> folded;
  std::vector<double> of_level;
  for (const std::string& text : table.columns[column].levels)
    of_level.push_back(folded.emplace(io::fold(text), folded.size()).first->second);
  std::vector<double> groups;
  for (const std::size_t row : rows) {
    const double cell = table.at(row, column);
    groups.push_back(
        of_level.empty() || std::isnan(cell) ? cell : of_level[static_cast<std::size_t>(cell)]);
  }
  return groups;
}

std::vector<double> read_times(const features::Table& table, std::size_t column,
                               const RowList& rows) {
  if (table.columns[column].kind == features::Kind::text) {
    refuse("{}, {}: holds text, but `time_order` needs numbers or dates. Convert the column.",
           table.source, table.column_name(column));
  }
  std::vector<double> times;
  for (const std::size_t row : rows) {
    times.push_back(table.at(row, column));
    if (std::isfinite(times.back())) continue;
    refuse(
        "{}: the time is missing, so `time_order` cannot place this row. Fill it in, or drop the "
        "row.",
        table.place(row, column));
  }
  return times;
}

// The column of the groups is taken out of the inputs: new rows would come from new groups.
FoldKeys fold_keys(const FitData& fit, const FitOptions& options, features::Schema& schema) {
  const features::Table& table = fit.dataset.table;
  FoldKeys keys{.strata = {fit.targets.labels.begin(), fit.targets.labels.end()}};
  for (std::size_t i = 0; i < fit.targets.values.rows(); ++i)
    keys.strata.push_back(fit.targets.values(i, 0));
  if (options.groups) {
    const std::size_t column = one_column(fit.dataset, *options.groups, "`groups`");
    keys.groups = read_groups(table, column, fit.rows);
    std::erase(schema.inputs, column);
  } else if (!options.group_values.empty()) {
    if (options.group_values.size() != table.rows()) {
      refuse("`groups` has {} values for {} rows. Give one for each.", options.group_values.size(),
             table.rows());
    }
    for (const std::size_t row : fit.rows) keys.groups.push_back(options.group_values[row]);
  } else if (options.time_order) {
    keys.times =
        read_times(table, one_column(fit.dataset, *options.time_order, "`time_order`"), fit.rows);
  }
  return keys;
}

Folds choose_folds(const FitData& fit, const FitOptions& options, features::Schema& schema) {
  const FoldKeys keys = fold_keys(fit, options, schema);
  const std::size_t most = most_folds(keys);
  const std::size_t count = options.folds.value_or(
      std::clamp<std::size_t>(most, 2, options.effort == Effort::thorough ? 10 : 5));
  if (count > most) {
    const char* unit = keys.groups.empty() ? "row" : "group";
    refuse(
        "{}: has {}, too few for {} folds. {}", fit.dataset.table.source,
        keys.times.empty() ? counted(most, unit) : counted(most + 1, "distinct time"), count,
        most >= 2 ? message("Give `folds={}`.", most) : Message("Give more data, or use train."));
  }
  // More rows than this would judge no better, and each candidate keeps their scores.
  const std::size_t most_held_out =
      std::clamp<std::size_t>(2'000'000 / fit.outputs(), 20'000, 100'000);
  return make_folds(keys, count, most_held_out, options.seed);
}

// Half a row of each class keeps the logarithms finite.
std::vector<double> prior_scores(const FitData& fit, const RowList& rows) {
  const Moments moments = target_moments(fit.targets, fit.outputs(), rows);
  std::vector<double> scores(fit.outputs());
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double sum = moments.sums[k];
    const double weight = moments.weights[k];
    if (fit.task() == Task::regress) {
      scores[k] = weight > 0 ? sum / weight : 0;
    } else {
      const double against =
          fit.task() == Task::classify ? weight / static_cast<double>(scores.size()) : weight - sum;
      scores[k] = std::log((sum + 0.5) / (against + 0.5));
    }
  }
  return scores;
}

double mean_entries(const encodings::TableCoder& coder, const RowList& rows) {
  if (coder.encoder().sparse_features() == 0) return 0;
  RowList sample(std::min<std::size_t>(rows.size(), 500));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  encodings::CodedRows coded;
  coder.code(sample, {false, false}, coded);
  return static_cast<double>(coded.entries.size()) / static_cast<double>(sample.size());
}

}  // namespace

FitData::FitData(const Dataset::Contents& data, const FitOptions& options,
                 Ensemble::Contents& model, ThreadPool& pool, Warnings& warnings)
    : dataset(data),
      ensemble(model),
      target_columns(features::target_columns(data, data.schema.targets)),
      rows(features::usable_rows(data, warnings)) {
  Communicator alone;
  ThreadPool one_thread(1);  // So that the sums do not depend on the machine.
  const bool labels = !options.task && features::are_labels(target_columns, rows);
  model.schema = data.schema;
  model.targets = features::choose_task(data, rows,
                                        {labels ? Task::multilabel : options.task,
                                         options.balance_classes || !options.class_weights.empty()},
                                        warnings);
  if (task() == Task::regress)
    features::fit_target_scale(data, rows, Scale::standard, one_thread, model.targets, warnings);
  targets = features::encode_targets(target_columns, rows, model.targets);
  targets.weights =
      features::row_weights(data, rows, targets.labels,
                            features::weigh_classes(data, rows, model.targets,
                                                    options.balance_classes, options.class_weights),
                            alone);
  masked = std::ranges::any_of(targets.values.storage(), [](float y) { return std::isnan(y); });
  loss = backprop::loss_for(model::output_for(task()));
  folds = choose_folds(*this, options, model.schema);

  encodings::FittedEncoder fitted =
      encodings::fit_encoder({data.table, rows}, data.kept, options.scale,
                             statistics_width(model.targets), model.schema, warnings);
  model.encoder = std::move(fitted.encoder);
  one_unit = fitted.one_unit;
  coder.emplace(data.table, model.schema, model.encoder);
  sparse_entries = mean_entries(*coder, rows);
  fold_targets.resize(folds.all.size());
  pool.run(folds.all.size(), [&](std::size_t k) {
    fold_targets[k].prior = prior_scores(*this, folds.all[k].training);
    fold_targets[k].held_out = targets.subset(folds.all[k].held_out);
  });
}

double FitData::held_out_loss(std::size_t fold, std::size_t first, View scores) const {
  const features::Targets& held = fold_targets[fold].held_out;
  return loss.apply(
      scores, {held.labels.empty() ? nullptr : &held.labels[first],
               held.values.empty() ? ConstView() : held.values.view().row_range(first, scores.rows),
               held.weights.empty() ? nullptr : &held.weights[first]});
}

RowList FitData::table_rows(std::span<const std::uint32_t> positions) const {
  RowList found(positions.size());
  std::ranges::transform(positions, found.begin(), [&](std::size_t i) { return rows[i]; });
  return found;
}

}  // namespace rankstream::fitting
