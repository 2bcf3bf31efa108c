#include "fit/fit_data.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "encode/audit.h"
#include "encode/fit_encoder.h"
#include "fit/statistics.h"
#include "infer/inputs.h"
#include "infer/levels.h"
#include "infer/targets.h"
#include "spec/columns.h"
#include "spec/weights.h"

namespace rankstream::fitting {
namespace {

std::size_t one_column(const Dataset::Contents& data, const std::string& name,
                       const Message& option) {
  const std::vector<std::size_t> found = spec::find_columns(data.table, name, option);
  if (found.size() != 1 || found[0] == absent)
    refuse("{} names {} columns with values. Give one.", option,
           found.size() > 1 ? found.size() : 0);
  if (std::ranges::count(data.spec.targets, found[0]) > 0) {
    refuse(
        "{}, {}: is the target, so it cannot also be given to {}. Name the target with `target`.",
        data.table.source, data.table.column_name(found[0]), option);
  }
  data.table.columns[found[0]].require_usable();
  infer::require_listed(data.table, found[0]);
  return found[0];
}

// Texts that are one level are one group.
std::vector<double> read_groups(const Dataset::Contents& data, std::size_t column,
                                const RowList& rows) {
  const std::vector<std::string>& texts = data.table.columns[column].levels;
  std::map<std::string, double> group_of;
  for (const spec::Level& level :
       texts.empty() ? std::vector<spec::Level>()
                     : infer::find_levels({data.table, rows}, column,
                                          infer::case_of(data, data.table, column))) {
    const auto group = static_cast<double>(group_of.size());
    group_of.emplace(level.spelling, group);
    for (const std::string& variant : level.variants) group_of.emplace(variant, group);
  }
  // NA may be a region, whose rows must not be spread over the folds.
  const double gap = data.table.columns[column].marker.empty() ? NAN : -1;
  std::vector<double> groups;
  for (const std::size_t row : rows) {
    double cell = data.table.at(row, column);
    if (!texts.empty())
      cell = std::isnan(cell) ? gap : group_of.at(texts[static_cast<std::size_t>(cell)]);
    groups.push_back(cell);
  }
  return groups;
}

std::vector<double> read_times(const table::Table& table, std::size_t column, const RowList& rows) {
  if (table.columns[column].kind == table::Kind::text) {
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
FoldKeys fold_keys(const FitData& fit, const FitOptions& options, spec::DataSpec& spec) {
  const table::Table& table = fit.dataset.table;
  FoldKeys keys{.strata = {fit.targets.labels.begin(), fit.targets.labels.end()}};
  for (std::size_t i = 0; i < fit.targets.values.rows(); ++i)
    keys.strata.push_back(fit.targets.values(i, 0));
  if (options.groups) {
    const std::size_t column = one_column(fit.dataset, *options.groups, "`groups`");
    keys.groups = read_groups(fit.dataset, column, fit.rows);
    std::erase(spec.inputs, column);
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

Folds choose_folds(const FitData& fit, const FitOptions& options, spec::DataSpec& spec) {
  const FoldKeys keys = fold_keys(fit, options, spec);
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

double mean_entries(const encode::TableCoder& coder, const RowList& rows) {
  if (coder.encoder().sparse_features() == 0) return 0;
  RowList sample(std::min<std::size_t>(rows.size(), 500));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  encode::CodedRows coded;
  coder.code(sample, {false, false}, coded);
  return static_cast<double>(coded.entries.size()) / static_cast<double>(sample.size());
}

}  // namespace

FitData::FitData(const Dataset::Contents& data, const FitOptions& options, model::Model& learned,
                 ThreadPool& pool, Warnings& warnings)
    : dataset(data),
      model(learned),
      target_columns(data.target_columns()),
      rows(infer::usable_rows(data, /*row_bytes=*/72, warnings)) {
  Communicator alone;
  ThreadPool one_thread(1);  // So that the sums do not depend on the machine.
  spec::DataSpec& spec = learned.spec = data.spec;
  spec.target = infer::infer_target(
      data, rows, {options.task, options.balance_classes || !options.class_weights.empty()},
      warnings);
  if (objective().is_quadratic())
    infer::fit_target_scale(data, rows, Scale::standard, one_thread, spec.target, warnings);
  targets = spec::weighted_targets(
      data, rows, spec.target,
      spec::weigh_classes(data, rows, spec.target, options.balance_classes, options.class_weights),
      alone);
  masked = std::ranges::any_of(targets.values.storage(), [](float y) { return std::isnan(y); });
  folds = choose_folds(*this, options, spec);

  const spec::Subset training{data.table, rows};
  const spec::Profile profile = infer::infer_inputs(data, training, {options.scale, /*rich=*/true},
                                                    spec, one_thread, alone, warnings);
  for (const std::size_t column : spec.inputs)
    spec.means.push_back(static_cast<float>(profile.summaries[column].mean));
  learned.encoder = encode::fit_rich(training, spec, profile, statistics_width(spec.target));
  encode::Audit audit(coder.emplace(data.table, spec, learned.encoder), /*learning=*/true);
  audit.add(rows, profile.as_read());
  audit.warn(alone, warnings);
  sparse_entries = mean_entries(*coder, rows);
  fold_targets.resize(folds.all.size());
  pool.run(folds.all.size(), [&](std::size_t k) {
    const objective::Moments moments(targets, outputs(), folds.all[k].training);
    for (std::size_t output = 0; output < outputs(); ++output)
      fold_targets[k].prior.push_back(objective().constant(moments, output));
    fold_targets[k].held_out = targets.subset(folds.all[k].held_out);
  });
}

double FitData::held_out_loss(std::size_t fold, std::size_t first, View scores) const {
  const objective::Targets& held = fold_targets[fold].held_out;
  return objective().gradient(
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
