#include "train/train.h"

#include <array>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "core/text.h"
#include "model/predict.h"
#include "train/divergence.h"
#include "train/early_stopping.h"
#include "train/growth.h"
#include "train/memory_plan.h"
#include "train/report.h"
#include "train/saver.h"
#include "train/settings.h"
#include "train/windows.h"

namespace rankstream {
namespace training {
namespace {

backprop::Examples examples_of(const features::Labelled& labelled) {
  return {labelled.rows.get(), &labelled.targets};
}

Stop advance(const Job& job, Scheme& scheme, State& state, EarlyStopping& stopping, Saver& saver,
             const TrainOptions& options, const Observer& observer) {
  const Counters& counters = state.counters;
  if (observer) observer(job, scheme, counters.step);
  while (counters.step < job.steps()) {
    if (stopping.is_out_of_patience(state)) return Stop::stalled;
    scheme.step();
    if (observer) observer(job, scheme, counters.step - counters.windows.done);
    stopping.watch(scheme, state);
    saver.tick(state);
    const bool go_on =
        !options.on_progress ||
        options.on_progress({counters.step, job.steps(), counters.step / job.steps_per_epoch(),
                             counters.recent_loss, scheme.rank(), counters.checks, counters.error,
                             stopping.latest()});
    if (job.processes.total(go_on ? 0.0 : 1.0) > 0) return Stop::cancelled;
  }
  return Stop::finished;
}

// Everything about the outcome but its scores.
TrainReport conclude(const Job& job, Scheme& scheme, const State& state, Stop stop,
                     const features::Preprocessing& preprocessing) {
  const Counters& counters = state.counters;
  const bool use_best = !state.best.empty();
  const model::Parameters weights = use_best ? state.best : scheme.weights();
  const double loss =
      use_best
          ? Descent(job, job.examples, weights, job.total_rows).loss(weights, job.source().all()) /
                static_cast<double>(job.total_rows)
          : scheme.loss();
  const double objective = loss + job.settings.l2 / 2 * weights.squared_norm();
  // A spike may pass, but a run must not end on one.
  constexpr double ruin = 20;
  if (!std::isfinite(objective) || (stop != Stop::cancelled && loss > ruin * counters.usual_loss)) {
    diverged(job, counters, counters.step, std::isfinite(objective) ? loss : objective);
  }

  const auto contents = std::make_shared<Network::Contents>(
      Network::Contents{model::to_layers(weights, job.activations()), preprocessing});
  TrainReport report = outcome(job, scheme, counters, Network(contents));
  report.stop = stop;
  report.loss = loss;
  report.objective = objective;
  if (use_best) report.best_epoch = counters.best_epoch;
  contents->report = lasting_report(report).dump();
  return report;
}

// The rank whose rows must fit in memory, or 0.
std::size_t opening_rank(const Job& job, const State& state) {
  if (state.counters.step + state.counters.checks > 0) return state.basis.columns();
  if (!job.settings.tolerance) return 0;
  return job.settings.optimizer == Optimizer::gd ? windows::first_rank(job).value_or(0)
                                                 : growth::planned_rank(job);
}

// Processes that differed in any of this would add up gradients that have nothing in common.
void require_same_run(const Job& job, const features::Prepared& prepared,
                      const model::Parameters& start) {
  if (job.processes.count() == 1) return;
  Crc crc;
  crc.add(to_json(job.settings).dump());
  for (const auto& names : {features::feature_names(*prepared.preprocessing),
                            features::output_names(*prepared.preprocessing)}) {
    for (const std::string& name : names) crc.add(name);
  }
  crc.add(std::array{start.checksum(), prepared.weights_checksum});
  if (job.processes.from_root(static_cast<double>(crc.value())) == crc.value()) return;
  refuse(
      "The settings, columns or classes differ from the first process's. Give each the same "
      "command and the same files.");
}

}  // namespace

TrainReport train(const Dataset& data, const TrainOptions& options, Communicator& processes,
                  const Observer& observer) {
  const auto began = Clock::now();
  Warnings warnings(options.on_warning);
  check_options(options, warnings);
  Saver saver(options.checkpoint, processes, warnings);
  ThreadPool pool(options.threads, saver.parts());
  const features::Prepared prepared =
      features::prepare(data.contents(), prepare_options(options), pool, processes, warnings);
  std::optional<model::Query> test;
  if (options.test) {
    test.emplace(options.test->contents(), *prepared.preprocessing, true, pool, processes,
                 warnings);
  }

  const std::size_t rows = prepared.training.total;
  const TrainSettings settings = resolve(options, prepared, rows, warnings);
  model::Parameters start = starting_weights(options, settings, *prepared.preprocessing);
  Job job{pool,
          processes,
          examples_of(prepared.training),
          rows,
          settings,
          Costs(start, settings),
          options.init.has_value()};
  job.first_row = prepared.training.first;
  require_same_run(job, prepared, start);
  State state = saver.open(job, prepared, std::move(start));
  job.room = plan_memory(job, data, options.test, prepared.preprocessing->targets.outputs(),
                         opening_rank(job, state));
  SeededCourse course(job);
  const auto scheme = settings.optimizer == Optimizer::gd ? full_batch_scheme(job, state)
                                                          : mini_batch_scheme(job, state, course);
  EarlyStopping stopping(
      job, prepared.validation ? examples_of(*prepared.validation) : backprop::Examples{});

  const std::size_t resumed_steps = state.counters.step;
  const Stop stop = advance(job, *scheme, state, stopping, saver, options, observer);
  saver.close(state, stop == Stop::cancelled);
  scheme->finish();

  TrainReport report = conclude(job, *scheme, state, stop, *prepared.preprocessing);
  const auto score = [&](const features::Labelled& labelled) {
    return model::score_rows(report.network, data.contents().table, labelled.rows->table_rows(),
                             prepared.target_columns, pool, processes, warnings);
  };
  if (test) report.test = test->answer(report.network, warnings);
  if (prepared.validation) report.validation = score(*prepared.validation);
  if (!test && !prepared.validation) report.training = score(prepared.training);
  report.warnings = warnings.all();
  report.resumed_steps = resumed_steps;
  report.seconds =
      std::chrono::duration<double>(Clock::now() - began - saver.time_on_files()).count();
  return report;
}

}  // namespace training

TrainReport train(const Dataset& data, const TrainOptions& options) {
  Communicator alone;
  return training::train(data, options, alone);
}

}  // namespace rankstream
