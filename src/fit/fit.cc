#include "fit/fit.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/crc.h"
#include "explain/effects.h"
#include "explain/typical_rows.h"
#include "fit/blanks.h"
#include "fit/column_uses.h"
#include "fit/conformal.h"
#include "fit/curves.h"
#include "fit/derived.h"
#include "fit/directions.h"
#include "fit/importance.h"
#include "fit/memory_plan.h"
#include "fit/net_families.h"
#include "fit/refit.h"
#include "fit/statistics.h"
#include "fit/tree_family.h"
#include "fit/tree_recipes.h"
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
  if (options.loss) objective::require_valid(*options.loss);
  require_positive(options.time_limit, "`time_limit`");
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
  crc.add(options.families);
  crc.add(data.rows);
  crc.add(data.folds.parts);
  crc.add(data.targets.weights);
  const spec::DataSpec& spec = data.model.spec;
  crc.add(spec.inputs);
  crc.add(spec.target.loss.name());
  for (const auto& [field, direction] : spec.directions)
    crc.add(std::array{field, static_cast<std::size_t>(direction), spec.target.positive});
  for (const encode::NumberCode& code : data.model.encoder.numbers) crc.add(code.knots);
  if (processes.from_root(static_cast<double>(crc.value())) == crc.value()) return;
  refuse(
      "The settings or the data differ from the first process's. Give each the same command and "
      "the same files.");
}

// Reports on each candidate, and sets the rank and the saving.
void describe(const FitData& data, const Candidates& candidates,
              const std::vector<Outcome>& outcomes, const Blend& blend, FitReport& report) {
  const encode::Encoder& encoder = data.model.encoder;
  Work all{.taken = static_cast<double>(data.rows.size() * encoder.basis.rows() *
                                        encoder.basis.columns())};
  double heaviest = 0;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    const encode::Encoding& encoding = candidates[c]->encoding;
    const Outcome& outcome = outcomes[c];
    CandidateReport& own = report.candidates.emplace_back(
        CandidateReport{.name = candidates[c]->name,
                        .features = encode::Layout(encoder, encoding).features(),
                        .bins = encoding.bins,
                        .rank = encoding.rank > 0 ? std::optional(encoding.rank) : std::nullopt,
                        .weight = blend.share(c),
                        .family = candidates[c]->family});
    if (outcome.has_result()) own.loss = cross_validated(data, outcome.scores).loss();
    const Work work = candidates[c]->describe(outcome.losses.size() - 1, outcome.best_round, own);
    all = {all.taken + work.taken, all.in_full + work.in_full};
    if (!own.rank || own.weight <= heaviest) continue;
    report.rank = own.rank;
    heaviest = own.weight;
  }
  if (all.in_full > 0) report.saving = all.in_full / all.taken;
}

void validate(const FitData& data, const Candidates& candidates,
              const std::vector<Outcome>& outcomes, Blender& blender, const Blend& blend,
              FitReport& report) {
  const auto scores_of = [&](const Blend& chosen) { return blender.scores(chosen); };
  report.validation = cross_validated(data, scores_of(blend));
  report.baseline = cross_validated(data, scores_of({}));
  // The folds' constants differ a little, which is no ranking of the rows.
  if (report.baseline.auc) report.baseline.auc = 0.5;
  if (candidates[0]->family == ModelFamily::linear && outcomes[0].has_result())
    report.linear =
        cross_validated(data, scores_of(data.has_numbers() ? Blend{{1}} : blender.solve({true})));

  if (report.stop != Stop::cancelled)
    report.optimism = measure_optimism(data, outcomes, blender, blend, report.validation.loss());
}

Candidates propose(const FitData& data, const FitOptions& options) {
  Candidates candidates;
  const std::array families{&linear_family(), &network_family(), &tree_family()};
  for (std::size_t k = 0; k < families.size(); ++k) {
    if (options.families.empty() ||
        std::ranges::count(options.families, static_cast<ModelFamily>(k)) > 0)
      families.at(k)->propose(data, options, candidates);
  }
  return candidates;
}

// Works out once what the candidates share.
void prepare(FitData& data, const Candidates& candidates, const FitOptions& options,
             std::optional<encode::Wanted> kept, encode::Encoder& encoder, ThreadPool& pool,
             Communicator& processes) {
  add_statistics(data, encoder, pool);
  if (const std::size_t rank = highest_rank(candidates); rank > 0) {
    add_directions(data, rank, options.seed, encoder);
    encoder.basis = processes.from_root(std::move(encoder.basis));
    processes.broadcast(std::as_writable_bytes(std::span(encoder.variances)));
  }
  if (kept) data.coded = data.coder->code_all(data.rows, *kept, pool);
  if (std::ranges::none_of(candidates, [](const auto& each) { return each->encoding.binned; }))
    return;
  const auto binned = std::make_shared<Binned>(data, encoder, sparse_bins_for(options), pool);
  add_derived(data, options.effort, options.seed, *binned, pool, processes);
  data.binned = binned;
}

// The scores know no weights of classes, and may be in another loss than the one that was
// minimised.
double ratio_as_trained(const FitData& data, const Blender& blender, const Blend& blend) {
  const auto loss = [&](const Blend& chosen) {
    double sum = 0;
    for (std::size_t fold = 0; fold < data.folds.judged; ++fold) {
      std::vector<float> scores = blender.scores(chosen, fold);
      FloatMatrix padded{ConstView(data.view(scores))};
      sum += data.held_out_loss(fold, 0, padded);
    }
    return data.objective().is_quadratic() ? std::sqrt(sum) : sum;
  };
  return loss(blend) / loss({});
}

void warn_of_chance(const FitData& data, const Blender& blender, const Blend& blend,
                    const FitReport& report, Warnings& warnings) {
  constexpr double least_gain = 0.005;
  const bool weighted = !data.targets.weights.empty();
  const bool as_scored = !weighted && (!data.has_numbers() || data.objective().is_quadratic() ||
                                       report.validation.by_deviance);
  const double baseline = report.baseline.loss();
  const double loss =
      as_scored ? report.validation.loss() : baseline * ratio_as_trained(data, blender, blend);
  // Of several targets, one in large units would drown the others' errors.
  if (report.ensemble.target_names().size() > 1 && report.validation.r2 > 2 * least_gain) return;
  if (baseline > 0 && loss + report.optimism.value_or(0) > (1 - least_gain) * baseline) {
    warnings.add(
        "The {} is not clearly below the baseline's{}. These columns say little about the target, "
        "or the rows are too few.",
        as_scored ? fmt::format("cross-validated loss, {:.4g},", loss)
                  : fmt::format("{}cross-validated loss", weighted ? "weighted " : ""),
        as_scored ? fmt::format(" {:.4g}", baseline) : "");
  } else if (report.test && !weighted) {
    model::warn_if_useless(*report.test, "test", "Check that the test rows are like the others.",
                           warnings);
  }
}

void warn_of_unfound(const FitReport& report, Warnings& warnings) {
  const auto usual = std::ranges::find(report.thresholds, "default", &OperatingPoint::name);
  const auto best = std::ranges::find(report.thresholds, "best F1", &OperatingPoint::name);
  if (usual == report.thresholds.end() || usual->recall >= 0.1 || best->recall <= usual->recall)
    return;
  const spec::Target& target = report.ensemble.contents().spec.target;
  warnings.add(
      "The class {} is seldom the likelier, so plain answers find {:.0f}% of its rows. Use the "
      "probabilities, or predict with `threshold={}`, which finds {:.0f}% at a precision of "
      "{:.0f}%.",
      in_quotes(target.classes[target.positive].text), 100 * usual->recall, best->threshold,
      100 * best->recall, 100 * best->precision);
}

// `inputs` are those that matter, the most first.
void add_findings(const Trials& trials, std::vector<std::size_t> inputs, ThreadPool& pool,
                  FitReport& report) {
  const model::Model& model = trials.data.model;
  report.calibration = calibration_bins(trials);
  report.columns = describe_columns(trials.data);
  add_thresholds(trials, report);
  inputs.resize(std::min<std::size_t>(inputs.size(), 6));
  std::vector<std::optional<Effect>> effects(model.spec.target.classes.size() > 2 ? 0
                                                                                  : inputs.size());
  pool.run(effects.size(),
           [&](std::size_t k) { effects[k] = explaining::effect_of(model, inputs[k]); });
  for (std::optional<Effect>& effect : effects) {
    if (effect) report.effects.push_back(std::move(*effect));
  }
  inputs.resize(std::min<std::size_t>(inputs.size(), 4));
  add_rows(trials, inputs, report);
}

}  // namespace

FitReport fit(const Dataset& dataset, const FitOptions& options, Communicator& processes) {
  Pace pace(options.on_progress, options.time_limit);
  check_options(options);
  Warnings warnings(options.on_warning);
  ThreadPool pool(options.threads);
  const auto ensemble = std::make_shared<model::Model>();
  FitData data(dataset.contents(), options, *ensemble, pool, warnings);
  require_same_run(data, options, processes);
  // Test rows that do not fit are refused now, and not after the work.
  Communicator alone;
  if (options.test) model::Query(*options.test, *ensemble, true, pool, alone, warnings);
  Candidates candidates = propose(data, options);
  const auto kept = plan_fit_memory(data, options, candidates, pool.parts(), processes, warnings);
  prepare(data, candidates, options, kept, ensemble->encoder, pool, processes);
  std::vector<Outcome> outcomes = run_race(data, candidates, options.seed, pool, processes, pace);
  if (std::ranges::none_of(outcomes, &Outcome::has_result)) {
    if (pace.cancelled()) throw CancelledError("Cancelled before there was a result.");
    refuse<DivergedError>(
        "Every candidate diverged. Check the targets and the weights for wild values.");
  }

  Blender blender(data, scores_of(outcomes), pool);
  Blend blend = blender.choose(contenders(outcomes));
  blender.balance(blend);
  blend.share_with(processes);
  FitReport report{.ensemble = Ensemble(ensemble),
                   .stop = pace.cancelled() ? Stop::cancelled : Stop::finished,
                   .effort = options.effort,
                   .rows = data.rows.size(),
                   .folds = data.folds.judged,
                   .folding = data.folding};
  validate(data, candidates, outcomes, blender, blend, report);
  // A loss that was not asked for is scored by RMSE, in which a log link can be far behind.
  if (report.linear && data.has_numbers() && !data.objective().is_quadratic() &&
      !report.linear->by_deviance) {
    if (const std::optional<Score> plain = ridge_score(data, pool);
        plain && plain->loss() < report.linear->loss())
      report.linear = plain;
  }
  describe(data, candidates, outcomes, blend, report);
  double work = 0;
  double row_cost = 0;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    for (PredictorPointer& member : outcomes[c].members)
      member = blend.share(c) > 0 ? candidates[c]->gather(member, processes) : nullptr;
    if (blend.share(c) == 0) continue;
    row_cost += candidates[c]->answering_cost;
    work +=
        candidates[c]->training_cost * static_cast<double>(data.rows.size() * data.folds.judged);
  }
  refit(data, candidates, outcomes, blend, options.seed, pool, processes, pace, *ensemble);
  data.coded.reset();
  const Trials trials(data, blender.scores(blend));
  report.intervals = calibrate(trials, options.seed, pool, pace, ensemble->coverage);
  data.binned.reset();
  ensemble->background = explaining::make_background(*data.coder, data.rows);

  constexpr double share_for_importance = 0.03;
  const HeldOut held_out(data, outcomes, blend);
  Importance importance = measure_importance(data, held_out, report, share_for_importance * work,
                                             row_cost, options.seed, pool, pace);
  report.importance = std::move(importance.columns);
  report.unseen = std::move(importance.unseen);
  prepare_for_blanks(
      std::span(importance.inputs).first(std::min<std::size_t>(importance.inputs.size(), 12)), pool,
      *ensemble);
  add_findings(trials, std::move(importance.inputs), pool, report);
  if (options.cross_validated) report.cross_validated = held_out.answers(blender, pool, pace);
  static_cast<void>(pace.agree(!report.importance.empty(), processes));
  if (pace.cut_short()) {
    report.stop = Stop::time_limit;
    warnings.add(
        "`time_limit` cut the run short by the clock, so another run may give another model.");
  }
  if (pace.cancelled()) report.stop = Stop::cancelled;
  drop_unused(*ensemble);
  ensemble->report = lasting_report(report).dump();
  if (options.test) {
    Warnings repeated;
    report.test =
        model::Query(*options.test, *ensemble, true, pool, alone, repeated).answer(warnings);
  }
  if (report.stop != Stop::cancelled) {
    warn_of_chance(data, blender, blend, report, warnings);
    warn_of_unfound(report, warnings);
  }
  report.warnings = warnings.all();
  report.seconds = pace.seconds();
  return report;
}

}  // namespace fitting

FitReport fit(const Dataset& data, const FitOptions& options) {
  Communicator alone;
  return fitting::fit(data, options, alone);
}

}  // namespace rankstream
