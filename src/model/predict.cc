#include "model/predict.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "features/targets.h"
#include "model/exact.h"
#include "model/forward.h"
#include "model/score.h"

namespace rankstream {
namespace model {
namespace {

// As many rows as keep their numbers to a few megabytes, and all the threads busy.
std::size_t run_rows(std::size_t numbers_per_row) {
  return std::clamp<std::size_t>((std::size_t{1} << 17U) / numbers_per_row, 512, 16384);
}

void store(ConstView outputs, features::Rows rows, const features::TargetEncoding& encoding,
           Predictions& predictions) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const float* out = outputs.row(i);
    double* values = &predictions.values[rows[i] * outputs.columns];
    if (encoding.task == Task::classify) {
      std::copy_n(out, outputs.columns, values);
      predictions.classes[rows[i]] =
          static_cast<std::size_t>(std::max_element(out, out + outputs.columns) - out);
      continue;
    }
    for (std::size_t k = 0; k < outputs.columns; ++k) {
      values[k] = out[k] / encoding.factor[k] + encoding.offset[k];
    }
  }
}

// `parameters` are the network's, converted for the first run of rows and kept for the others.
void evaluate_floats(const Network& network, Parameters& parameters,
                     const features::TableSource& source, ThreadPool& pool,
                     Predictions& predictions) {
  if (parameters.empty()) parameters = from_layers(network.layers());
  const std::vector<Activation> activations = activations_of(network.layers());
  const std::size_t parts =
      pool.parts_for(static_cast<double>(source.rows() * parameters.count()), source.rows());
  pool.run(parts, [&](std::size_t part) {
    Forward pass(source, parameters, activations);
    features::in_blocks(source.all().slice(share(source.rows(), parts, part)), pass.block_rows(),
                        [&](features::Rows rows) {
                          store(pass.outputs(parameters, rows), rows,
                                network.contents().preprocessing.targets, predictions);
                        });
  });
}

// For a network without text columns.
Matrix raw_inputs(const features::TableSource& source) {
  const features::Table& table = source.table();
  const std::vector<std::size_t>& columns = source.columns();
  Matrix inputs{source.rows(), columns.size()};
  for (std::size_t i = 0; i < inputs.rows; ++i) {
    for (std::size_t j = 0; j < inputs.columns; ++j) {
      if (columns[j] != features::absent)
        inputs(i, j) = table.at(source.table_rows()[i], columns[j]);
    }
  }
  return inputs;
}

// Returns whether it did.
bool warn_outside_domain(const Network& network, const features::TableSource& source,
                         Warnings& warnings) {
  const features::Table& table = source.table();
  const Matrix inputs = raw_inputs(source);
  for (std::size_t k = 0; k < inputs.values.size(); ++k) {
    const auto& [name, lower, upper] = network.domain()[k % inputs.columns];
    if (std::isnan(inputs.values[k]) || (inputs.values[k] >= lower && inputs.values[k] <= upper))
      continue;
    warnings.add(
        "{}, {}: {} is {}, outside the domain from {} to {}, where nothing is promised. Later rows "
        "may be too.",
        table.source, table.row_name(source.table_rows()[k / inputs.columns]), in_quotes(name),
        inputs.values[k], lower, upper);
    return true;
  }
  return false;
}

Predictions evaluate(const Network& network, Parameters& parameters,
                     const features::TableSource& source, ThreadPool& pool) {
  const features::Table& table = source.table();
  const features::TargetEncoding& encoding = network.contents().preprocessing.targets;
  Predictions predictions{.rows = source.rows(), .columns = encoding.outputs()};
  predictions.values.resize(predictions.rows * predictions.columns);
  if (encoding.task == Task::classify) predictions.classes.resize(predictions.rows);

  if (network.precision() == Precision::float64 && encoding.task == Task::regress &&
      network.contents().preprocessing.inputs.categories.empty()) {
    predictions.values = evaluate_exactly(network.contents(), raw_inputs(source)).values;
  } else {
    evaluate_floats(network, parameters, source, pool, predictions);
  }
  const auto bad =
      std::ranges::find_if(predictions.values, [](double v) { return !std::isfinite(v); });
  if (bad != predictions.values.end()) {
    const auto row =
        static_cast<std::size_t>(bad - predictions.values.begin()) / predictions.columns;
    refuse(
        "{}, {}: the network overflows on this row, whose values lie far outside those it was "
        "made for. Check their units.",
        table.source, table.row_name(source.table_rows()[row]));
  }
  return predictions;
}

}  // namespace

Score score_rows(const Network& network, const features::Table& table,
                 const features::RowList& rows, const features::TargetColumns& targets,
                 ThreadPool& pool, Communicator& processes, Warnings& warnings) {
  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  features::TableSource source(table, {}, preprocessing);
  Scorer scorer(targets, preprocessing.targets);
  Parameters parameters;
  features::in_blocks(
      {0, rows.size()}, run_rows(preprocessing.targets.outputs()), [&](features::Rows run) {
        const auto some = std::span(rows).subspan(run.first, run.count);
        source.select({some.begin(), some.end()});
        scorer.add(evaluate(network, parameters, source, pool), source.table_rows());
      });
  return scorer.finish(processes, warnings);
}

void Query::for_each_run(std::size_t numbers_per_row, const std::function<void()>& action) {
  const Range own = processes_.own(table_.rows());
  features::in_blocks({own.first, own.count}, run_rows(numbers_per_row), [&](features::Rows run) {
    source_.select(features::rows_in({run.first, run.count}));
    action();
  });
}

Query::Query(const Dataset::Contents& data, const features::Preprocessing& preprocessing,
             bool need_targets, ThreadPool& pool, Communicator& processes, Warnings& warnings)
    : table_(data.table),
      pool_(pool),
      processes_(processes),
      source_(data.table, {}, preprocessing) {
  features::CellAudit audit(source_);
  for_each_run(1, [&] {
    Communicator alone;
    audit.add(source_.table_rows(),
              features::summarize({table_, source_.table_rows()}, pool, alone));
    audit.add_unseen();
  });
  audit.warn(processes, warnings);
  features::warn_of_index_base(preprocessing.schema, table_, warnings);
  try {
    scored_ = processes.total(find_targets(data, preprocessing));
  } catch (const InputError& problem) {
    if (need_targets || data.labels) throw;
    warnings.add("There is no score. {}", problem.what());
  }
  if (need_targets && scored_ == 0) {
    refuse("{}: has no targets to test against. Add the target column, or give `test_labels`.",
           table_.source);
  }
  if (scored_ > 0 && scored_ < table_.rows()) {
    warnings.add("{}: the score leaves out {} without a target.", targets_.table->source,
                 counted(table_.rows() - scored_, "row"));
  }
}

// Returns how many of this process's rows have them.
std::size_t Query::find_targets(const Dataset::Contents& data,
                                const features::Preprocessing& preprocessing) {
  const features::Schema& schema = preprocessing.schema;
  targets_ = features::target_columns(data, features::match_columns(schema, table_).targets);
  if (targets_.columns.empty()) return 0;
  if (targets_.columns.size() != schema.target_names.size()) {
    refuse("{}: has {}, but the model has {}. Give labels of the kind it was trained on.",
           targets_.table->source, counted(targets_.columns.size(), "column"),
           counted(schema.target_names.size(), "target"));
  }
  if (preprocessing.targets.task == Task::regress) features::require_numbers(targets_);
  std::size_t count = 0;
  for_each_run(
      1, [&] { count += features::rows_with_targets(targets_, source_.table_rows()).size(); });
  return count;
}

std::optional<Score> Query::answer(const Network& network, Warnings& warnings,
                                   const Listener& listener) {
  const features::TargetEncoding& encoding = network.contents().preprocessing.targets;
  Scorer scorer(targets_, encoding);
  Parameters parameters;
  bool watch_domain = !network.domain().empty();
  const bool exact = network.precision() == Precision::float64;
  for_each_run(encoding.outputs() + (exact ? source_.features() : 0), [&] {
    watch_domain = watch_domain && !warn_outside_domain(network, source_, warnings);
    const Predictions predictions = evaluate(network, parameters, source_, pool_);
    if (scored_ > 0) scorer.add(predictions, source_.table_rows());
    if (listener) listener(predictions);
  });
  return scored_ > 0 ? std::optional(scorer.finish(processes_, warnings)) : std::nullopt;
}

}  // namespace model

Predictions predict(const Network& network, const Dataset& data, std::size_t threads) {
  model::require_described(network);
  ThreadPool pool(threads);
  Warnings warnings;
  Communicator alone;
  model::Query query(data.contents(), network.contents().preprocessing, false, pool, alone,
                     warnings);
  Predictions predictions{.rows = data.rows(),
                          .columns = network.contents().preprocessing.targets.outputs()};
  predictions.values.reserve(predictions.rows * predictions.columns);
  predictions.score = query.answer(network, warnings, [&](const Predictions& run) {
    predictions.values.insert(predictions.values.end(), run.values.begin(), run.values.end());
    predictions.classes.insert(predictions.classes.end(), run.classes.begin(), run.classes.end());
  });
  predictions.warnings = warnings.all();
  return predictions;
}

}  // namespace rankstream
