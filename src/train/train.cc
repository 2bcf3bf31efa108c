#include "train/train.h"

#include <cmath>
#include <utility>

#include "network/predict.h"
#include "train/divergence.h"
#include "train/early_stopping.h"
#include "train/report.h"
#include "train/saver.h"
#include "train/settings.h"

namespace rankstream {
namespace training {
namespace {

network::Examples examples_of(const data::Labelled& labelled) {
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
    if (options.on_progress &&
        !options.on_progress({counters.step, job.steps(), counters.step / job.steps_per_epoch(),
                              counters.recent_loss, scheme.rank()})) {
      return Stop::cancelled;
    }
  }
  return Stop::finished;
}

// Everything about the outcome but its scores.
TrainReport conclude(const Job& job, Scheme& scheme, const State& state, Stop stop,
                     const data::Preprocessing& preprocessing) {
  const Counters& counters = state.counters;
  const bool use_best = !state.best.empty();
  const network::Parameters weights = use_best ? state.best : scheme.weights();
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
      Network::Contents{network::to_layers(weights, job.activations()), preprocessing});
  TrainReport report = outcome(job, scheme, counters, Network(contents));
  report.stop = stop;
  report.loss = loss;
  report.objective = objective;
  if (use_best) report.best_epoch = counters.best_epoch;
  contents->report = lasting_report(report).dump();
  return report;
}

Score score_rows(const Network& network, const Dataset& data, const data::Prepared& prepared,
                 const data::Labelled& labelled, Team& team, Warnings& warnings) {
  const data::RowList& rows = labelled.rows->table_rows();
  return network::score(network::evaluate(network, *labelled.rows, data.contents().table, team),
                        rows, rows, prepared.target_columns, prepared.preprocessing->targets,
                        warnings);
}

}  // namespace

TrainReport train(const Dataset& data, const TrainOptions& options, Workers& workers,
                  const Observer& observer) {
  const auto began = Clock::now();
  Warnings warnings(options.on_warning);
  check_options(options, warnings);
  Saver saver(options.checkpoint, warnings);
  Team team(options.threads, saver.parts());
  const data::Prepared prepared =
      data::prepare(data.contents(), prepare_options(options), team, workers, warnings);
  std::optional<network::Query> test;
  if (options.test) {
    test.emplace(options.test->contents(), *prepared.preprocessing, true, team, warnings);
  }

  const auto rows =
      static_cast<std::size_t>(workers.total(static_cast<double>(prepared.training.rows->rows())));
  const TrainSettings settings = resolve(options, prepared, rows, warnings);
  network::Parameters start = starting_weights(options, settings, *prepared.preprocessing);
  const Job job{team,
                workers,
                examples_of(prepared.training),
                rows,
                settings,
                Costs(start, settings),
                options.init.has_value()};
  State state = saver.open(job, std::move(start));
  SeededCourse course(job);
  const auto scheme = settings.optimizer == Optimizer::gd ? full_batch_scheme(job, state)
                                                          : mini_batch_scheme(job, state, course);
  EarlyStopping stopping(
      job, prepared.validation ? examples_of(*prepared.validation) : network::Examples{});

  const Stop stop = advance(job, *scheme, state, stopping, saver, options, observer);
  saver.close(state, stop == Stop::cancelled);
  scheme->finish();

  TrainReport report = conclude(job, *scheme, state, stop, *prepared.preprocessing);
  if (test) report.test = test->answer(report.network, team, warnings).score;
  if (prepared.validation) {
    report.validation =
        score_rows(report.network, data, prepared, *prepared.validation, team, warnings);
  } else if (!test) {
    report.training = score_rows(report.network, data, prepared, prepared.training, team, warnings);
  }
  report.warnings = warnings.all();
  report.seconds =
      std::chrono::duration<double>(Clock::now() - began - saver.time_on_files()).count();
  return report;
}

}  // namespace training

TrainReport train(const Dataset& data, const TrainOptions& options) {
  Workers alone;
  return training::train(data, options, alone);
}

}  // namespace rankstream
