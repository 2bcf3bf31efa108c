#include "nets/train/train.h"

#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "model/query.h"
#include "model/score.h"
#include "nets/train/checkpointer.h"
#include "nets/train/divergence.h"
#include "nets/train/memory_plan.h"
#include "nets/train/pilot.h"
#include "nets/train/report.h"
#include "nets/train/settings.h"
#include "nets/train/training_score.h"

namespace rankstream {
namespace training {
namespace {

stream::PreparedData prepared_data(const training::LabelledRows& labelled) {
  return {labelled.rows.get(), &labelled.targets, labelled.first, labelled.total};
}

Stop run_to_end(Trainer& trainer, const training::EncodedRows& encoded, Checkpointer& checkpointer,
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
TrainReport conclude(Trainer& trainer, Stop stop, const std::shared_ptr<model::Model>& contents,
                     const ScoreListener& listener) {
  const TrainContext& context = trainer.context();
  const State& state = trainer.state();
  TrainReport report = trainer.finish(Network(contents));
  report.stop = stop;
  report.loss = trainer.best_loss(listener);
  model::Parameters weights = trainer.release_weights();
  const double size = weights.squared_norm();
  if (!std::isfinite(size)) diverged(context, state.counters, state.counters.step, size);
  report.objective = report.loss + context.settings.l2 / 2 * size;
  contents->members = {{std::make_shared<const model::Net>(
      encode::Encoding(), std::move(weights), context.activations(), context.objective->link())}};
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
void require_same_run(const TrainContext& context, const training::EncodedRows& prepared,
                      const model::Parameters& start) {
  if (context.processes.count() == 1) return;
  Crc crc;
  crc.add(to_json(context.settings).dump());
  for (const auto& names :
       {prepared.model->feature_names(), prepared.model->spec.target.output_names()}) {
    for (const std::string& name : names) crc.add(name);
  }
  crc.add(std::array{start.checksum(), prepared.weights_checksum});
  if (context.processes.from_root(static_cast<double>(crc.value())) == crc.value()) return;
  refuse(
      "The settings, columns or classes differ from the first process's. Give each the same "
      "command and the same files.");
}

// Weights that were made elsewhere or earlier fix how the columns are read.
Dataset as_expected(const Dataset& data, const TrainOptions& options,
                    std::optional<Checkpoint>& resumed, Communicator& processes) {
  const model::Model* init = options.init ? &options.init->contents() : nullptr;
  if (init != nullptr && !init->bare) return spec::conform(data, init->spec, processes);
  const Dataset typed =
      resumed && resumed->earlier ? resumed->earlier->restore(data, processes) : data;
  return init != nullptr ? spec::with_every_column(typed) : typed;
}

}  // namespace

TrainReport train(const Dataset& given_data, const TrainOptions& given, Communicator& processes,
                  const Observer& observer) {
  const auto began = Clock::now();
  Warnings warnings(given.on_warning);
  check_options(given, warnings);
  Checkpointer checkpointer(given.checkpoint, processes, warnings);
  std::optional<Checkpoint>& resumed = checkpointer.resumed();
  TrainOptions options = given;
  if (resumed && resumed->earlier) resumed->earlier->complete(options);
  const Dataset data = as_expected(given_data, options, resumed, processes);
  ThreadPool pool(options.threads, resumed ? resumed->parts(processes.count()) : 0);
  const EncodedRows prepared =
      prepare(data.contents(), prepare_options(options), pool, processes, warnings);
  // Test rows that do not fit are refused now, and not after the work.
  std::optional<model::Query> test;
  if (options.test) test.emplace(*options.test, *prepared.model, true, pool, processes, warnings);

  const std::size_t rows = prepared.training.total;
  TrainSettings settings = resolve(options, prepared, rows, warnings);
  const std::vector<Regime> regimes = regimes_for(options, settings, prepared);
  const Regime regime =
      resumed ? resumed->regime_among(regimes) : choose_regime(data, options, regimes, processes);
  std::tie(settings.epochs, settings.l2) = std::pair(regime.epochs, regime.l2);
  const bool sparse = takes_sparse_steps(settings, prepared.mostly_zero, *prepared.training.rows);
  model::Parameters start = starting_weights(options, settings, prepared, sparse);
  choose_precision(options, rows, sparse ? 0 : start.count(), processes, settings);
  if (resumed) resumed->keep_precision(settings);
  TrainContext context(pool, processes, prepared_data(prepared.training), settings, start);
  context.given_start = options.init.has_value();
  context.sparse_steps = sparse;
  context.may_loosen = !options.tolerance && settings.remainder == Remainder::carry;
  require_same_run(context, prepared, start);
  const Strategy strategy(settings);
  State state = checkpointer.open(context, prepared, std::move(start));
  context.memory = plan_memory(context, data, options.test, prepared.model->outputs(),
                               opening_rank(context, strategy, state));

  Trainer trainer(context, strategy, std::move(state));
  const std::size_t resumed_steps = trainer.state().counters.step;
  const Stop stop = run_to_end(trainer, prepared, checkpointer, options, observer);
  checkpointer.close(trainer.state(), stop == Stop::cancelled);

  std::optional<TrainingScore> own_score;
  if (!test && !prepared.validation) own_score.emplace(prepared, processes);
  TrainReport report =
      conclude(trainer, stop, prepared.model, own_score ? own_score->listener() : nullptr);
  const auto score = [&](const training::LabelledRows& labelled) {
    return model::score_rows(report.network.contents(), *prepared.coder, labelled.table_rows,
                             prepared.target_columns, pool, processes, warnings);
  };
  if (test) report.test = test->answer(warnings);
  if (prepared.validation) report.validation = score(*prepared.validation);
  if (own_score) report.training = own_score->finish(warnings);
  if (own_score && !report.training) report.training = score(prepared.training);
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
