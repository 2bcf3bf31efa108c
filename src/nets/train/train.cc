#include "nets/train/train.h"

#include <array>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "features/match.h"
#include "model/predict.h"
#include "model/score.h"
#include "nets/train/checkpointer.h"
#include "nets/train/divergence.h"
#include "nets/train/memory_plan.h"
#include "nets/train/report.h"
#include "nets/train/settings.h"

namespace rankstream {
namespace training {
namespace {

stream::PreparedData prepared_data(const features::LabelledRows& labelled) {
  return {labelled.rows.get(), &labelled.targets, labelled.first, labelled.total};
}

Stop run_to_end(Trainer& trainer, const features::EncodedRows& encoded, Checkpointer& checkpointer,
                const TrainOptions& options, const Observer& observer) {
  const TrainContext& context = trainer.context();
  const Counters& counters = trainer.state().counters;
  const BatchSchedule batches = shuffled_batches(context);
  std::optional<double> validation_loss;
  if (observer) observer(trainer);
  while (!trainer.is_finished()) {
    if (trainer.is_out_of_patience()) return Stop::stalled;
    trainer.advance(1, batches);
    if (observer) observer(trainer);
    if (context.settings.patience && trainer.has_new_epoch()) {
      validation_loss = trainer.mean_loss(trainer.weights(), prepared_data(*encoded.validation));
      trainer.judge(*validation_loss);
    }
    checkpointer.tick(trainer.state());
    const bool go_on =
        !options.on_progress ||
        options.on_progress({counters.step, context.steps(),
                             counters.step / context.steps_per_epoch(), counters.recent_loss,
                             trainer.rank(), counters.checks, counters.error, validation_loss});
    if (context.processes.total(go_on ? 0.0 : 1.0) > 0) return Stop::cancelled;
  }
  return Stop::finished;
}

// Everything about the outcome but its scores.
TrainReport conclude(Trainer& trainer, Stop stop, const features::Preprocessing& preprocessing) {
  const TrainContext& context = trainer.context();
  const State& state = trainer.state();
  const model::Parameters weights = trainer.best_weights();
  const auto contents = std::make_shared<Network::Contents>(
      Network::Contents{model::to_layers(weights, context.activations()), preprocessing});
  TrainReport report = trainer.finish(Network(contents));
  report.stop = stop;
  report.loss = trainer.best_loss();
  report.objective = report.loss + context.settings.l2 / 2 * weights.squared_norm();
  // The loss may spike on the way, but a run that ends this far above its start has diverged.
  constexpr double largest_rise = 20;
  if (!std::isfinite(report.loss) ||
      (stop != Stop::cancelled && report.loss > largest_rise * state.counters.usual_loss)) {
    diverged(context, state.counters, state.counters.step, report.loss);
  }
  if (!state.best.empty()) report.best_epoch = state.plateau.gain_epoch;
  contents->report = lasting_report(report).dump();
  return report;
}

// Processes that differed in any of this would add up gradients that have nothing in common.
void require_same_run(const TrainContext& context, const features::EncodedRows& prepared,
                      const model::Parameters& start) {
  if (context.processes.count() == 1) return;
  Crc crc;
  crc.add(to_json(context.settings).dump());
  for (const auto& names : {features::feature_names(*prepared.preprocessing),
                            features::output_names(*prepared.preprocessing)}) {
    for (const std::string& name : names) crc.add(name);
  }
  crc.add(std::array{start.checksum(), prepared.weights_checksum});
  if (context.processes.from_root(static_cast<double>(crc.value())) == crc.value()) return;
  refuse(
      "The settings, columns or classes differ from the first process's. Give each the same "
      "command and the same files.");
}

Dataset typed_like(const Dataset& data, const features::Preprocessing& plan,
                   Communicator& processes) {
  const Dataset::Contents& held = data.contents();
  if (!held.reread || !features::differs_in_kind(plan.schema, held.table)) return data;
  return held.reread(features::schema_with_sizes(plan), processes);
}

// Weights that were made elsewhere or earlier fix how the columns are read.
Dataset as_expected(const Dataset& data, const TrainOptions& options, bool first_release,
                    Communicator& processes) {
  const bool bare = options.init && options.init->contents().bare;
  const Dataset::Contents& held = data.contents();
  Dataset typed = data;
  if (options.init && !bare) {
    typed = typed_like(data, options.init->contents().preprocessing, processes);
  } else if (first_release && held.reread && held.table.has_new_types) {
    typed = held.reread({}, processes);
  }
  return first_release || bare ? features::with_every_column(typed) : typed;
}

}  // namespace

TrainReport train(const Dataset& given_data, const TrainOptions& given, Communicator& processes,
                  const Observer& observer) {
  const auto began = Clock::now();
  Warnings warnings(given.on_warning);
  check_options(given, warnings);
  Checkpointer checkpointer(given.checkpoint, processes, warnings);
  const std::optional<Checkpoint>& resumed = checkpointer.resumed();
  TrainOptions options = given;
  if (resumed) resumed->complete(options);
  const bool first_release = resumed && resumed->is_first_release();
  const Dataset data = as_expected(given_data, options, first_release, processes);
  ThreadPool pool(options.threads, resumed ? resumed->parts(processes.count()) : 0);
  features::PrepareOptions preparation = prepare_options(options);
  preparation.plain = preparation.plain || first_release;
  const features::EncodedRows prepared =
      features::prepare(data.contents(), preparation, pool, processes, warnings);
  std::optional<model::NetworkQuery> test;
  if (options.test) {
    options.test = typed_like(*options.test, *prepared.preprocessing, processes);
    test.emplace(options.test->contents(), *prepared.preprocessing, true, pool, processes,
                 warnings);
  }

  const std::size_t rows = prepared.training.total;
  TrainSettings settings = resolve(options, prepared, rows, warnings);
  const bool sparse = takes_sparse_steps(settings, prepared.mostly_zero, *prepared.training.rows);
  model::Parameters start = starting_weights(options, settings, *prepared.preprocessing, sparse);
  choose_precision(options, rows, sparse ? 0 : start.count(), processes, settings);
  if (resumed) resumed->keep_precision(settings);
  TrainContext context(pool, processes, prepared_data(prepared.training), settings, start);
  context.given_start = options.init.has_value();
  context.sparse_steps = sparse;
  context.may_loosen = !options.tolerance && settings.remainder == Remainder::carry;
  require_same_run(context, prepared, start);
  const Strategy strategy(settings);
  State state = checkpointer.open(context, prepared, std::move(start));
  context.memory =
      plan_memory(context, data, options.test, prepared.preprocessing->targets.outputs(),
                  opening_rank(context, strategy, state));

  Trainer trainer(context, strategy, std::move(state));
  const std::size_t resumed_steps = trainer.state().counters.step;
  const Stop stop = run_to_end(trainer, prepared, checkpointer, options, observer);
  checkpointer.close(trainer.state(), stop == Stop::cancelled);

  TrainReport report = conclude(trainer, stop, *prepared.preprocessing);
  const auto score = [&](const features::LabelledRows& labelled) {
    return model::score_rows(report.network, data.contents().table, labelled.rows->table_rows(),
                             prepared.target_columns, pool, processes, warnings);
  };
  if (test) report.test = test->answer(report.network, warnings);
  if (prepared.validation) report.validation = score(*prepared.validation);
  if (!test && !prepared.validation) report.training = score(prepared.training);
  if (const auto& held_out = test ? report.test : report.validation;
      held_out && stop != Stop::cancelled && prepared.training.targets.weights.empty()) {
    model::warn_if_useless(*held_out, test ? "test" : "validation",
                           "Try the command fit, `early_stopping=true` or a larger `l2`.",
                           warnings);
  }
  report.warnings = warnings.all();
  report.resumed_steps = resumed_steps;
  report.seconds =
      std::chrono::duration<double>(Clock::now() - began - checkpointer.time_on_files()).count();
  return report;
}

}  // namespace training

TrainReport train(const Dataset& data, const TrainOptions& options) {
  Communicator alone;
  return training::train(data, options, alone);
}

}  // namespace rankstream
