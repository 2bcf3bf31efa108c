#include "model/predict.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "features/range_audit.h"
#include "features/targets.h"
#include "model/exact.h"
#include "model/forward.h"
#include "model/score.h"

namespace rankstream {
namespace model {
namespace {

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
                          store(pass.outputs(parameters, rows), rows.first,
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
  const features::TargetEncoding& encoding = network.contents().preprocessing.targets;
  Predictions predictions = blank_predictions(source.rows(), encoding);
  if (network.precision() == Precision::float64 && encoding.task == Task::regress &&
      network.contents().preprocessing.is_affine()) {
    predictions.values = evaluate_closely(network.contents(), raw_inputs(source)).values;
  } else {
    evaluate_floats(network, parameters, source, pool, predictions);
  }
  require_finite(predictions, source.table(), source.table_rows());
  return predictions;
}

}  // namespace

Score score_rows(const Network& network, const features::Table& table,
                 const features::RowList& rows, const features::TargetColumns& targets,
                 ThreadPool& pool, Communicator& processes, Warnings& warnings) {
  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  features::TableSource source(table, {}, preprocessing);
  Scorer scorer(targets, preprocessing.targets, processes.total(rows.size()));
  Parameters parameters;
  features::in_blocks(
      {0, rows.size()}, run_rows(preprocessing.targets.outputs()), [&](features::Rows run) {
        const auto some = std::span(rows).subspan(run.first, run.count);
        source.select({some.begin(), some.end()});
        scorer.add(evaluate(network, parameters, source, pool), source.table_rows());
      });
  return scorer.finish(processes, warnings);
}

NetworkQuery::NetworkQuery(const Dataset::Contents& data,
                           const features::Preprocessing& preprocessing, bool need_targets,
                           ThreadPool& pool, Communicator& processes, Warnings& warnings)
    : pool_(pool), source_(data.table, {}, preprocessing), query_(data, processes) {
  features::CellAudit audit(source_);
  features::RangeAudit ranges(preprocessing.schema, data.table, source_.columns());
  query_.for_each_run(1, [&](const features::RowList& rows) {
    Communicator alone;
    source_.select(rows);
    const std::vector<features::Summary> summaries =
        features::summarize({data.table, rows}, pool, alone);
    audit.add(rows, summaries);
    audit.add_unseen();
    ranges.add(rows, summaries);
  });
  audit.warn(processes, warnings);
  ranges.warn(false, processes, warnings);
  query_.find_targets(preprocessing.schema, preprocessing.targets, need_targets, warnings);
}

std::optional<Score> NetworkQuery::answer(const Network& network, Warnings& warnings,
                                          const Listener& listener) {
  const features::TargetEncoding& encoding = network.contents().preprocessing.targets;
  Parameters parameters;
  bool watch_domain = !network.domain().empty();
  const bool exact = network.precision() == Precision::float64;
  const auto evaluate_run = [&](const features::RowList& rows) {
    source_.select(rows);
    watch_domain = watch_domain && !warn_outside_domain(network, source_, warnings);
    return evaluate(network, parameters, source_, pool_);
  };
  return query_.answer(encoding, encoding.outputs() + (exact ? source_.features() : 0),
                       evaluate_run, warnings, listener);
}

}  // namespace model

Predictions predict(const Network& network, const Dataset& data, std::size_t threads) {
  model::require_described(network);
  ThreadPool pool(threads);
  Warnings warnings;
  Communicator alone;
  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  model::NetworkQuery query(data.contents(), preprocessing, false, pool, alone, warnings);
  return model::collect(data.rows(), preprocessing.targets.outputs(),
                        std::bind_front(&model::NetworkQuery::answer, &query, network), warnings);
}

}  // namespace rankstream
