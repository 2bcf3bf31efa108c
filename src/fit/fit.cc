#include "fit/fit.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/crc.h"
#include "fit/directions.h"
#include "fit/importance.h"
#include "fit/memory_plan.h"
#include "fit/net_families.h"
#include "fit/statistics.h"
#include "fit/validation.h"
#include "linalg/dense.h"
#include "model/query.h"

namespace rankstream {
namespace fitting {
namespace {

void check_options(const FitOptions& options) {
  require(options.folds, "`folds`", "from 2 to 100",
          [](std::size_t n) { return n >= 2 && n <= 100; });
  require_threads(options.threads);
  if (options.time_order && (options.groups || !options.group_values.empty()))
    refuse("`groups` and `time_order` both say how to make the folds. Give one of them.");
  if (options.scale == Scale::none || options.scale == Scale::sparse) {
    refuse(
        "`scale` is {}, but fit scales the columns itself. Give shared if they are in one unit, "
        "standard if they are not, or leave it out.",
        name_of(*options.scale));
  }
  for (const auto& [label, weight] : options.class_weights)
    require_not_negative(weight, message("The weight of class {}", in_quotes(label)));
}

// Processes that differed in any of this would pool losses that have nothing in common.
void require_same_run(const FitData& data, const FitOptions& options, Communicator& processes) {
  if (processes.count() == 1) return;
  Crc crc;
  crc.add(std::array{options.seed, static_cast<std::uint64_t>(options.effort)});
  crc.add(data.rows);
  crc.add(data.folds.parts);
  crc.add(data.targets.weights);
  crc.add(data.model.spec.inputs);
  for (const encode::NumberCode& code : data.model.encoder.numbers) crc.add(code.knots);
  if (processes.from_root(static_cast<double>(crc.value())) == crc.value()) return;
  refuse(
      "The settings or the data differ from the first process's. Give each the same command and "
      "the same files.");
}

// Reports on each candidate, and sets the rank and the saving. Returns the multiply-adds that
// training took.
double describe(const FitData& data, const Candidates& candidates, const Race& race,
                const Blend& blend, FitReport& report) {
  const encode::Encoder& encoder = data.model.encoder;
  Work all{.taken = static_cast<double>(data.rows.size() * encoder.basis.rows() *
                                        encoder.basis.columns())};
  double heaviest = 0;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    const encode::Encoding& encoding = candidates[c]->encoding;
    const Outcome& outcome = race.outcomes[c];
    CandidateReport& own = report.candidates.emplace_back(
        CandidateReport{.name = candidates[c]->name,
                        .features = encode::Layout(encoder, encoding).features(),
                        .bins = encoding.bins,
                        .rank = encoding.rank > 0 ? std::optional(encoding.rank) : std::nullopt,
                        .weight = blend.shares[c]});
    if (outcome.has_result()) own.loss = cross_validated(data, outcome.scores).loss();
    const Work work = candidates[c]->describe(outcome.losses.size() - 1, outcome.best_round, own);
    all = {all.taken + work.taken, all.in_full + work.in_full};
    if (!own.rank || own.weight <= heaviest) continue;
    report.rank = own.rank;
    heaviest = own.weight;
  }
  if (all.in_full > 0) report.saving = all.in_full / all.taken;
  return all.taken;
}

void validate(const FitData& data, const Race& race, Blender& blender, const Blend& blend,
              FitReport& report) {
  const auto scores_of = [&](const Blend& chosen) {
    FoldScores scores;
    for (std::size_t fold = 0; fold < data.folds.judged; ++fold)
      scores.push_back(blender.scores(chosen, fold));
    return scores;
  };
  report.validation = cross_validated(data, scores_of(blend));
  report.baseline = cross_validated(data, scores_of({.confidence = 0}));
  // The folds' constants differ a little, which is no ranking of the rows.
  if (report.baseline.auc) report.baseline.auc = 0.5;
  if (race.outcomes[0].has_result()) {
    Blend linear{{1}};
    if (!data.objective().is_quadratic()) linear.confidence = blender.calibrate(linear);
    report.linear = cross_validated(data, scores_of(linear));
  }
  report.calibration = calibration_bins(data, scores_of(blend));
  if (!race.cancelled)
    report.optimism =
        measure_optimism(data, race.outcomes, blender, blend, report.validation.loss());
}

void add_members(const FitData& data, const Race& race, const Blend& blend,
                 model::Model& ensemble) {
  const auto kept = static_cast<double>(std::ranges::count(data.folds.all, true, &Fold::kept));
  ensemble.bias.assign(data.outputs(), 0);
  for (std::size_t fold = 0; fold < data.folds.all.size(); ++fold) {
    if (!data.folds.all[fold].kept) continue;
    linalg::mix(1, ensemble.bias, (1 - blend.confidence) / kept, data.fold_targets[fold].prior);
    for (std::size_t c = 0; c < blend.shares.size(); ++c) {
      if (blend.shares[c] > 0)
        ensemble.members.push_back(
            {race.outcomes[c].members[fold], blend.shares[c] * blend.confidence / kept});
    }
  }
  // What no member uses need not be saved, and words that are gone do not stand in an export's way.
  const auto unused = [&](const auto& feature) {
    return std::ranges::none_of(ensemble.members, [&](const model::Member& member) {
      return member.predictor->encoding.*feature != 0;
    });
  };
  if (unused(&encode::Encoding::sparse)) ensemble.encoder.words.clear();
  if (unused(&encode::Encoding::rank)) {
    ensemble.encoder.basis = {};
    ensemble.encoder.variances.clear();
  }
}

void warn_of_chance(const FitReport& report, Warnings& warnings) {
  constexpr double least_gain = 0.005;
  const double loss = report.validation.loss();
  const double baseline = report.baseline.loss();
  // Of several targets, one in large units would drown the others' errors.
  if (report.ensemble.target_names().size() > 1 && report.validation.r2 > 2 * least_gain) return;
  if (baseline > 0 && loss + report.optimism.value_or(0) > (1 - least_gain) * baseline) {
    warnings.add(
        "The cross-validated loss, {:.4g}, is not clearly below the baseline's {:.4g}. These "
        "columns say little about the target, or the rows are too few.",
        loss, baseline);
  } else if (report.test) {
    model::warn_if_useless(*report.test, "test", "Check that the test rows are like the others.",
                           warnings);
  }
}

}  // namespace

FitReport fit(const Dataset& dataset, const FitOptions& options, Communicator& processes) {
  const Stopwatch watch;
  check_options(options);
  Warnings warnings(options.on_warning);
  Monitor monitor(options.on_progress);
  ThreadPool pool(options.threads);
  const auto ensemble = std::make_shared<model::Model>();
  FitData data(dataset.contents(), options, *ensemble, pool, warnings);
  require_same_run(data, options, processes);
  // Test rows that do not fit are refused now, and not after the work.
  Communicator alone;
  if (options.test) model::Query(*options.test, *ensemble, true, pool, alone, warnings);
  Candidates candidates;
  for (const Family* family : {&linear_family(), &network_family()})
    family->propose(data, options.effort, candidates);
  const auto wanted = plan_fit_memory(data, options, candidates, pool.parts(), processes, warnings);
  add_statistics(data, ensemble->encoder, pool);
  if (const std::size_t rank = highest_rank(candidates); rank > 0) {
    add_directions(data, rank, options.seed, ensemble->encoder);
    ensemble->encoder.basis = processes.from_root(std::move(ensemble->encoder.basis));
    processes.broadcast(std::as_writable_bytes(std::span(ensemble->encoder.variances)));
  }
  if (wanted) data.coded = data.coder->code_all(data.rows, *wanted, pool);
  Race race = run_race(data, candidates, options.seed, pool, processes, monitor);
  data.coded.reset();
  if (std::ranges::none_of(race.outcomes, &Outcome::has_result)) {
    if (race.cancelled) throw CancelledError("Cancelled before there was a result.");
    refuse<DivergedError>(
        "Every candidate diverged. Check the targets and the weights for wild values.");
  }

  Blender blender(data, race.outcomes, pool);
  Blend blend = blender.choose();
  blend.confidence = processes.from_root(blend.confidence);
  processes.broadcast(std::as_writable_bytes(std::span(blend.shares)));
  FitReport report{.ensemble = Ensemble(ensemble),
                   .stop = race.cancelled ? Stop::cancelled : Stop::finished,
                   .effort = options.effort,
                   .rows = data.rows.size(),
                   .folds = data.folds.judged};
  validate(data, race, blender, blend, report);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    for (PredictorPointer& member : race.outcomes[c].members)
      member = blend.shares[c] > 0 ? candidates[c]->gather(member, processes) : nullptr;
  }
  constexpr double share_for_importance = 0.04;
  const double work = describe(data, candidates, race, blend, report);
  report.importance = measure_importance(data, candidates, race.outcomes, blend,
                                         share_for_importance * work, options.seed, pool, monitor);
  if (monitor.cancelled()) report.stop = Stop::cancelled;
  add_members(data, race, blend, *ensemble);
  ensemble->report = lasting_report(report).dump();
  if (options.test) {
    Warnings repeated;
    report.test =
        model::Query(*options.test, *ensemble, true, pool, alone, repeated).answer(warnings);
  }
  // The scores count each row once, which is not what a weighted model aims at.
  if (report.stop != Stop::cancelled && data.targets.weights.empty())
    warn_of_chance(report, warnings);
  report.warnings = warnings.all();
  report.seconds = watch.seconds();
  return report;
}

}  // namespace fitting

FitReport fit(const Dataset& data, const FitOptions& options) {
  Communicator alone;
  return fitting::fit(data, options, alone);
}

}  // namespace rankstream
