#include "fit/fit_data.h"

#include <algorithm>
#include <cmath>

#include "encode/audit.h"
#include "encode/dependence.h"
#include "encode/fit_encoder.h"
#include "fit/fold_choice.h"
#include "fit/roles.h"
#include "fit/statistics.h"
#include "infer/inputs.h"
#include "infer/loss.h"
#include "infer/targets.h"
#include "model/query.h"
#include "spec/weights.h"

namespace rankstream::fitting {
namespace {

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
      effort(options.effort),
      target_columns(data.target_columns()),
      rows(infer::usable_rows(data, /*row_bytes=*/72, warnings)) {
  Communicator alone;
  ThreadPool one_thread(1);  // So that the sums do not depend on the machine.
  spec::DataSpec& spec = learned.spec = data.spec;
  const std::optional<Task> task = task_for(options);
  settle_exposure(data, options, rows, spec, warnings);
  target_columns.exposure_column = spec.exposure;
  spec.target = infer::infer_target(
      data, rows, {task, options.balance_classes || !options.class_weights.empty()}, warnings);
  settle_directions(data, options, spec);
  if (has_numbers()) {
    infer::fit_target_scale(data, rows, Scale::standard, one_thread, spec.target, warnings);
    infer::settle_loss(target_columns, rows, options.loss, spec.target);
  }
  targets = spec::weighted_targets(
      target_columns, rows, spec.target,
      spec::weigh_classes(data, rows, spec.target, options.balance_classes, options.class_weights),
      alone);
  if (has_numbers()) chosen_objective = objective::objective_for(spec.target.loss, targets);
  masked = std::ranges::any_of(targets.values.storage(), [](float y) { return std::isnan(y); });
  FoldChoice choice(data, rows, targets, options, spec, warnings);

  const spec::Subset training{data.table, rows};
  const spec::Profile profile = infer::infer_inputs(data, training, {options.scale, /*rich=*/true},
                                                    spec, one_thread, alone, warnings);
  folds = choice.make(spec, profile, pool);
  folding = choice.description();
  time_column = choice.time_column();
  group_column = choice.group_column();
  for (const std::size_t column : spec.inputs)
    spec.means.push_back(static_cast<float>(profile.summaries[column].mean));
  learned.encoder = encode::fit_rich(training, spec, profile, statistics_width(spec.target));
  encode::Audit audit(coder.emplace(data.table, spec, learned.encoder), /*learning=*/true);
  audit.add(rows, profile.as_read());
  audit.warn(alone, warnings);
  const encode::Dependence dependence(*coder, rows);
  learned.encoder.imputer = dependence.imputer();
  tied = dependence.groups();
  sparse_entries = mean_entries(*coder, rows);
  fold_targets.resize(folds.all.size());
  pool.run(folds.all.size(), [&](std::size_t k) {
    const objective::Moments moments(targets, outputs(), folds.all[k].training);
    for (std::size_t output = 0; output < outputs(); ++output)
      fold_targets[k].means.push_back(moments.mean(output));
    fold_targets[k].prior = objective().constant(targets, folds.all[k].training, moments);
    fold_targets[k].held_out = targets.subset(folds.all[k].held_out);
  });
}

double FitData::held_out_loss(std::size_t fold, std::size_t first, View scores) const {
  return objective().gradient(scores, fold_targets[fold].held_out.block(first, scores.rows));
}

Predictions FitData::answers(std::span<const std::uint32_t> positions, ConstView scores) const {
  FloatMatrix padded(scores);
  return model::to_predictions(padded, model, coder->exposures(table_rows(positions)));
}

RowList FitData::levels_of(std::size_t category) const {
  RowList levels(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    levels[i] = static_cast<std::uint32_t>(coder->level_at(category, rows[i]));
  return levels;
}

RowList FitData::table_rows(std::span<const std::uint32_t> positions) const {
  RowList found(positions.size());
  std::ranges::transform(positions, found.begin(), [&](std::size_t i) { return rows[i]; });
  return found;
}

}  // namespace rankstream::fitting
