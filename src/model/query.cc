#include "model/query.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "encode/audit.h"
#include "io/unicode.h"
#include "kernels/activation.h"
#include "model/exact.h"
#include "model/score.h"

namespace rankstream::model {
namespace {

// For a network without text columns.
Matrix raw_inputs(const encode::TableCoder& coder, const RowList& rows) {
  Matrix inputs{rows.size(), coder.columns().size()};
  for (std::size_t i = 0; i < inputs.rows; ++i) {
    for (std::size_t j = 0; j < inputs.columns; ++j) {
      if (coder.columns()[j] != absent)
        inputs(i, j) = coder.table().at(rows[i], coder.columns()[j]);
    }
  }
  return inputs;
}

// Returns whether it did.
bool warn_outside_domain(const Model& model, const encode::TableCoder& coder, const RowList& rows,
                         Warnings& warnings) {
  const Matrix inputs = raw_inputs(coder, rows);
  for (std::size_t k = 0; k < inputs.values.size(); ++k) {
    const auto& [name, lower, upper] = model.domain[k % inputs.columns];
    if (std::isnan(inputs.values[k]) || (inputs.values[k] >= lower && inputs.values[k] <= upper))
      continue;
    warnings.add(
        "{}, {}: {} is {}, outside the domain from {} to {}, where nothing is promised. Later rows "
        "may be too.",
        coder.table().source, coder.table().row_name(rows[k / inputs.columns]), in_quotes(name),
        inputs.values[k], lower, upper);
    return true;
  }
  return false;
}

bool is_exact(const Model& model) {
  return model.precision() == Precision::float64 && model.objective().is_quadratic() &&
         model.is_affine();
}

void append(const Predictions& run, Predictions& all) {
  const auto extend = [&](auto list) {
    (all.*list).insert((all.*list).end(), (run.*list).begin(), (run.*list).end());
  };
  for (const auto list : {&Predictions::values, &Predictions::low, &Predictions::high})
    extend(list);
  extend(&Predictions::classes);
  extend(&Predictions::sets);
}

// Coded rows are shared by the members, so they come in pieces that stay in the cache.
Predictions evaluate_members(const Model& model, const encode::TableCoder& coder,
                             const RowList& rows, const PredictOptions& options, ThreadPool& pool) {
  std::vector<Predictions> pieces(std::max(model.is_network() ? 1 : divide_up(rows.size(), 512),
                                           std::min(pool.parts(), divide_up(rows.size(), 64))));
  const std::vector<double> exposures = coder.exposures(rows);
  const spec::Target& target = model.spec.target;
  const bool spread = options.coverage && !model.coverage.spread.codes.empty();
  pool.run(pieces.size(), [&](std::size_t k) {
    const Range own = share(rows.size(), pieces.size(), k);
    encode::CodedRows coded;
    FloatMatrix scores(own.count, model.outputs());
    find_scores(model, coder, std::span(rows).subspan(own.first, own.count), coded, scores,
                {false, false, spread, false});
    Predictions& piece = pieces[k] = to_predictions(
        scores, model, std::span(exposures).subspan(exposures.empty() ? 0 : own.first));
    if (options.coverage) {
      const std::size_t level = model.coverage.level_for(*options.coverage);
      model.coverage.apply(level, target, coded, piece);
      model.coverage.adjust(level, coder, std::span(rows).subspan(own.first, own.count), piece);
    }
    for (std::size_t i = 0; i < piece.classes.size() && options.threshold; ++i) {
      const bool yes =
          objective::says_yes(piece.values[2 * i + target.positive], options.threshold);
      piece.classes[i] = yes ? target.positive : 1 - target.positive;
    }
  });
  if (pieces.size() == 1) return std::move(pieces[0]);
  Predictions all{rows.size(), model.outputs()};
  all.values.reserve(all.rows * all.columns);
  for (const Predictions& piece : pieces) append(piece, all);
  return all;
}

// float's exp is not monotone in its last digit.
void link_in_doubles(ConstView scores, Activation link, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [row, k] = std::pair(i / scores.columns, i % scores.columns);
    const double score =
        double{scores(row, k)} - (link == Activation::softmax ? scores(row, 1 - k) : 0);
    values[i] =
        link == Activation::exp ? std::exp(std::min(score, 100.0)) : 1 / (1 + std::exp(-score));
  }
}

}  // namespace

Predictions evaluate(const Model& model, const encode::TableCoder& coder, const RowList& rows,
                     const PredictOptions& options, ThreadPool& pool) {
  Predictions predictions =
      is_exact(model) ? Predictions{rows.size(), model.outputs(),
                                    evaluate_closely(model, raw_inputs(coder, rows)).values}
                      : evaluate_members(model, coder, rows, options, pool);
  const auto bad =
      std::ranges::find_if(predictions.values, [](double v) { return !std::isfinite(v); });
  if (bad == predictions.values.end()) return predictions;
  refuse(
      "{}, {}: the network overflows on this row, whose values lie far outside those it was made "
      "for. Check their units.",
      coder.table().source,
      coder.table().row_name(
          rows[static_cast<std::size_t>(bad - predictions.values.begin()) / predictions.columns]));
}

std::size_t run_rows(std::size_t numbers_per_row) {
  return std::clamp<std::size_t>((std::size_t{1} << 17U) / numbers_per_row, 512, 16384);
}

void find_scores(const Model& model, const encode::TableCoder& coder,
                 std::span<const std::uint32_t> rows, encode::CodedRows& coded, View scores,
                 encode::Wanted more) {
  more |= model.wanted();
  if (!model.is_network()) coder.code(rows, more, coded);
  fill(scores, 0);
  for (std::size_t i = 0; i < rows.size(); ++i) std::ranges::copy(model.bias, scores.row(i));
  for (const auto& [predictor, weight] : model.members)
    predictor->add_scores({&coder, rows, &coded}, {0, rows.size()}, weight, scores);
}

Predictions to_predictions(View scores, const Model& model, std::span<const double> exposures) {
  const spec::Target& target = model.spec.target;
  const Activation link = target.link();
  Predictions predictions{scores.rows, scores.columns,
                          std::vector<double>(scores.rows * scores.columns)};
  const bool closely =
      link == Activation::exp || (link != Activation::identity && !model.spec.directions.empty() &&
                                  target.classes.size() <= 2);
  if (closely) {
    link_in_doubles(scores, link, predictions.values);
  } else {
    kernels::activate(link, scores);
  }
  for (std::size_t i = 0; i < scores.rows; ++i) {
    const auto values = std::span(predictions.values).subspan(i * scores.columns, scores.columns);
    if (!closely) std::copy_n(scores.row(i), values.size(), values.begin());
    for (std::size_t k = 0; k < target.offset.size(); ++k) {
      values[k] = values[k] / target.factor[k] + target.offset[k];
      if (!target.limits.empty() && std::isfinite(values[k]))
        values[k] = std::clamp(values[k], target.limits[k].lowest, target.limits[k].highest);
      if (!exposures.empty()) values[k] *= exposures[i];
    }
    if (target.classes.empty()) continue;
    const double sum = closely ? 1 : std::accumulate(values.begin(), values.end(), 0.0);
    for (double& value : values) value /= sum;
    predictions.classes.push_back(
        static_cast<std::size_t>(std::ranges::max_element(values) - values.begin()));
  }
  return predictions;
}

void require_possible(const Model& model, const PredictOptions& options, const Message& option) {
  const spec::Target& target = model.spec.target;
  require(options.threshold, "`threshold`", "a probability, from 0 to 1",
          [](double p) { return p >= 0 && p <= 1; });
  if (options.threshold && target.classes.size() != 2 && target.task != Task::multilabel) {
    refuse("{}: predicts {}, but `threshold` is for two classes or for labels. Leave it out.",
           model.source,
           target.classes.empty() ? "numbers" : fmt::format("{} classes", target.classes.size()));
  }
  require(options.coverage, option, "a share between 0 and 1, such as 0.9",
          [](double p) { return p > 0 && p < 1; });
  if (!options.coverage) return;
  const Coverage& coverage = model.coverage;
  if (target.task == Task::multilabel)
    refuse("{}: gives several labels, which have no sets. Leave {} out, and use the probabilities.",
           model.source, option);
  if (coverage.rows == 0)
    refuse(
        "{}: has no calibration for {}, which only today's fit makes, and train and compress do "
        "not. "
        "Use a model from fit.",
        model.source, option);
  if (coverage.level_for(*options.coverage) == absent) {
    const std::size_t levels = coverage.lows.columns;
    refuse("{} is {}, but the {} that calibrated {} support at most {}. Ask for less{}.", option,
           *options.coverage, counted(coverage.rows, "row"), model.source,
           levels > 0 ? coverage_at(levels - 1) : 0,
           levels < coverage_levels ? ", or fit on more rows" : "");
  }
}

Score score_rows(const Model& model, const encode::TableCoder& coder, const RowList& rows,
                 const spec::TargetColumns& targets, ThreadPool& pool, Communicator& processes,
                 Warnings& warnings) {
  Scorer scorer(targets, model.spec.target, processes.total(rows.size()));
  in_blocks({0, rows.size()}, run_rows(model.outputs()), [&](Rows run) {
    const RowList some(&rows[run.first], &rows[run.first] + run.count);
    scorer.add(evaluate(model, coder, some, {}, pool), some);
  });
  return scorer.finish(processes, warnings);
}

Query::Query(const Dataset& data, const Model& model, bool need_targets, ThreadPool& pool,
             Communicator& processes, Warnings& warnings, const encode::LevelFinders* finders)
    : model_(model),
      pool_(pool),
      processes_(processes),
      data_(spec::conform(data, model.spec, processes)),
      table_(data_.contents().table),
      coder_(table_, model.spec, model.encoder, /*mostly_zero=*/false, finders) {
  encode::Audit audit(coder_, /*learning=*/false);
  Communicator alone;
  for_each_run(1, [&](const RowList& rows) {
    static_cast<void>(coder_.exposures(rows));
    audit.add(rows, spec::summarize({table_, rows}, pool, alone));
  });
  audit.warn(processes, warnings);
  try {
    scored_ = processes.total(count_targets());
  } catch (const InputError& problem) {
    if (need_targets || data_.contents().labels) throw;
    warnings.add("There is no score. {}", problem.what());
  }
  if (need_targets && scored_ == 0)
    refuse("{}: has no targets to test against. Add the target column, or give `test_labels`.",
           table_.source);
  if (need_targets && !model.spec.target.classes.empty()) require_known_labels();
  if (scored_ > 0 && scored_ < table_.rows())
    warnings.add("{}: the score leaves out {} without a target.", targets_.table->source,
                 counted(table_.rows() - scored_, "row"));
}

void Query::for_each_run(std::size_t numbers_per_row,
                         const std::function<void(const RowList&)>& action) const {
  const Range own = processes_.own(table_.rows());
  in_blocks({own.first, own.count}, run_rows(numbers_per_row), [&](Rows run) {
    action(rows_in({run.first, run.count}));
  });
}

// Returns how many of this process's rows have them.
std::size_t Query::count_targets() {
  const spec::Target& target = model_.spec.target;
  const spec::Match match = spec::match_columns(model_.spec, table_);
  targets_ = data_.contents().target_columns(match.targets);
  if (targets_.columns.empty()) return 0;
  if (model_.spec.exposure != absent)
    targets_.exposure_column = match.inputs[model_.spec.input_of(model_.spec.exposure)];
  if (match.weights != absent && targets_.weights.empty()) {
    table_.columns[match.weights].require_usable();
    targets_.weight_column = match.weights;
  }
  if (targets_.columns.size() != target.names.size()) {
    refuse("{}: has {}, but the model has {}. Give labels of the kind it was trained on.",
           targets_.table->source, counted(targets_.columns.size(), "column"),
           counted(target.names.size(), "target"));
  }
  if (target.task == Task::regress) spec::require_numbers(targets_);
  std::size_t count = 0;
  double weight = 0;
  for_each_run(1, [&](const RowList& rows) {
    for (const std::size_t row : spec::rows_with_targets(targets_, rows)) {
      weight += targets_.weight(row);
      ++count;
    }
    if (!target.answers.empty())
      static_cast<void>(spec::TargetReader(targets_, target).encode(rows));
  });
  if (count > 0 && weight == 0 && processes_.count() == 1)
    refuse("{}: every weight is 0. Give some rows more.", table_.source);
  return count;
}

// A class that training lacked is only wrong. Labels that are spelled otherwise make the score
// void.
void Query::require_known_labels() const {
  const spec::TargetReader reader(targets_, model_.spec.target);
  Occurrences unknown;
  for_each_run(1, [&](const RowList& run) {
    for (const std::size_t row : spec::rows_with_targets(targets_, run)) {
      if (reader.label(row) == spec::unknown_class) unknown.add(row);
    }
  });
  processes_.merge({&unknown, 1});
  if (unknown.count == 0) return;
  const std::string label = targets_.label(unknown.first);
  const std::vector<spec::Label>& classes = model_.spec.target.classes;
  const auto twin = std::ranges::find_if(classes, [&](const spec::Label& known) {
    return !known.number && io::split_words(known.text) == io::split_words(label);
  });
  if (unknown.count < scored_ && (twin == classes.end() || unknown.count * 5 < scored_)) return;
  std::vector<std::string> known;
  for (const spec::Label& each : twin != classes.end() ? std::span(twin, 1) : std::span(classes))
    known.push_back(in_quotes(each.text));
  refuse(
      "{}: the label {} was not in training, which had {}. {} of the {} rows have such labels. "
      "Spell them as in training.",
      targets_.table->place(unknown.first, targets_.columns[0]), in_quotes(label), some_of(known),
      unknown.count, scored_);
}

std::optional<Score> Query::answer(Warnings& warnings, const Listener& listener,
                                   const PredictOptions& options) const {
  Scorer scorer(targets_, model_.spec.target, scored_, options.threshold);
  bool watch_domain = !model_.domain.empty();
  for_each_run(model_.outputs() + (is_exact(model_) ? coder_.columns().size() : 0),
               [&](const RowList& rows) {
                 watch_domain =
                     watch_domain && !warn_outside_domain(model_, coder_, rows, warnings);
                 const Predictions predictions = evaluate(model_, coder_, rows, options, pool_);
                 if (scored_ > 0) scorer.add(predictions, rows);
                 if (listener) listener(predictions);
               });
  return scored_ > 0 ? std::optional(scorer.finish(processes_, warnings)) : std::nullopt;
}

std::optional<Score> Query::score(const Predictions& answers) const {
  if (scored_ == 0) return std::nullopt;
  Scorer scorer(targets_, model_.spec.target, scored_);
  scorer.add(answers, table::every_row(table_));
  Warnings repeated;
  return scorer.finish(processes_, repeated);
}

Dataset read_rows(const std::filesystem::path& path, const Model& model,
                  const ReadOptions& options) {
  Communicator alone;
  return spec::read_like(path, model.purpose(), options, alone);
}

Predictions predict(const Model& model, const Dataset& data, const PredictOptions& options) {
  model.require_described();
  require_possible(model, options);
  ThreadPool pool(options.threads);
  Warnings warnings;
  Communicator alone;
  const encode::LevelFinders& finders = model.finders.get([&] {
    encode::LevelFinders all;
    for (const encode::CategoryCode& code : model.encoder.categories) all.emplace_back(code.levels);
    return all;
  });
  const Query query(data, model, false, pool, alone, warnings, &finders);
  Predictions all{.rows = data.rows(), .columns = model.outputs()};
  all.values.reserve(all.rows * all.columns);
  all.score = query.answer(
      warnings, [&](const Predictions& run) { append(run, all); }, options);
  all.warnings = warnings.all();
  return all;
}

}  // namespace rankstream::model
