#include "network/predict.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "data/targets.h"
#include "network/exact.h"
#include "network/pass.h"

namespace rankstream {
namespace network {
namespace {

// For each scored row, its place among the predicted ones. Both lists ascend.
std::vector<std::size_t> places_of(const data::RowList& scored, const data::RowList& predicted) {
  std::vector<std::size_t> places;
  places.reserve(scored.size());
  std::size_t place = 0;
  for (const std::size_t row : scored) {
    while (predicted[place] != row) ++place;
    places.push_back(place);
  }
  return places;
}

Score score_classes(const Predictions& predictions, const std::vector<std::size_t>& places,
                    const std::vector<std::uint32_t>& labels) {
  Score result{.rows = labels.size()};
  constexpr std::size_t most_classes = 1000;  // The matrix grows with the square.
  if (predictions.columns <= most_classes) {
    result.confusion.assign(predictions.columns, std::vector<std::size_t>(predictions.columns));
  }
  double right = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t guess = predictions.classes[places[i]];
    right += guess == labels[i] ? 1 : 0;
    if (labels[i] < result.confusion.size()) ++result.confusion[labels[i]][guess];
  }
  result.accuracy = right / static_cast<double>(labels.size());
  return result;
}

Score score_values(const Predictions& predictions, const std::vector<std::size_t>& places,
                   const data::RowList& rows, const data::TargetColumns& targets) {
  const auto count = static_cast<double>(rows.size());
  const auto outputs = static_cast<double>(predictions.columns);
  double missed = 0;
  double explained = 0;
  bool varied = true;
  for (std::size_t k = 0; k < predictions.columns; ++k) {
    const auto truth = [&](std::size_t i) {
      return targets.table->at(rows[i], targets.columns[k]);
    };
    double mean = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) mean += (truth(i) - truth(0)) / count;
    mean += truth(0);
    double residual = 0;
    double spread = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      residual += std::pow(truth(i) - predictions.values[places[i] * predictions.columns + k], 2);
      spread += std::pow(truth(i) - mean, 2);
    }
    missed += residual;
    varied = varied && spread > 0;
    if (varied) explained += 1 - residual / spread;
  }
  return {.rows = rows.size(),
          .rmse = std::sqrt(missed / (count * outputs)),
          .r2 = varied ? std::optional(explained / outputs) : std::nullopt};
}

void store(ConstView outputs, data::Rows rows, const data::TargetEncoding& encoding,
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

void evaluate_floats(const Network& network, const data::TableSource& source, Team& team,
                     Predictions& predictions) {
  const Parameters parameters = from_layers(network.layers());
  const std::vector<Activation> activations = activations_of(network.layers());
  const std::size_t parts =
      team.parts_for(static_cast<double>(source.rows() * parameters.count()), source.rows());
  team.run(parts, [&](std::size_t part) {
    Pass pass({.rows = &source}, parameters, activations);
    pass.use(parameters);
    data::in_blocks(source.all().slice(share(source.rows(), parts, part)), pass.block_rows(),
                    [&](data::Rows rows) {
                      store(pass.outputs(rows), rows, network.contents().preprocessing.targets,
                            predictions);
                    });
  });
}

// For a network without text columns.
Matrix raw_inputs(const Network& network, const data::TableSource& source,
                  const data::Table& table) {
  const std::vector<std::size_t> columns =
      data::match_columns(network.contents().preprocessing.schema, table).inputs;
  Matrix inputs{source.rows(), columns.size()};
  for (std::size_t i = 0; i < inputs.rows; ++i) {
    for (std::size_t j = 0; j < inputs.columns; ++j) {
      if (columns[j] != data::absent) inputs(i, j) = table.at(source.table_rows()[i], columns[j]);
    }
  }
  return inputs;
}

void warn_outside_domain(const Network& network, const data::TableSource& source,
                         const data::Table& table, Warnings& warnings) {
  const Matrix inputs = raw_inputs(network, source, table);
  for (std::size_t k = 0; k < inputs.values.size(); ++k) {
    const auto& [name, lower, upper] = network.domain()[k % inputs.columns];
    if (std::isnan(inputs.values[k]) || (inputs.values[k] >= lower && inputs.values[k] <= upper))
      continue;
    warnings.add(
        "{}, {}: {} is {}, outside the domain from {} to {}, where nothing is promised. Later rows "
        "may be too.",
        table.source, table.row_name(k / inputs.columns), in_quotes(name), inputs.values[k], lower,
        upper);
    return;
  }
}

}  // namespace

Predictions evaluate(const Network& network, const data::TableSource& source,
                     const data::Table& table, Team& team) {
  const data::TargetEncoding& encoding = network.contents().preprocessing.targets;
  Predictions predictions{.rows = source.rows(), .columns = encoding.outputs()};
  predictions.values.resize(predictions.rows * predictions.columns);
  if (encoding.task == Task::classify) predictions.classes.resize(predictions.rows);

  if (network.precision() == Precision::float64 && encoding.task == Task::regress &&
      network.contents().preprocessing.inputs.categories.empty()) {
    predictions.values =
        evaluate_exactly(network.contents(), raw_inputs(network, source, table)).values;
  } else {
    evaluate_floats(network, source, team, predictions);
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

Score score(const Predictions& predictions, const data::RowList& predicted,
            const data::RowList& scored, const data::TargetColumns& targets,
            const data::TargetEncoding& encoding, Warnings& warnings) {
  const std::vector<std::size_t> places = places_of(scored, predicted);
  if (encoding.task == Task::regress) return score_values(predictions, places, scored, targets);
  const std::vector<std::uint32_t> labels = data::class_indices(targets, scored, encoding.classes);
  if (const auto first = std::ranges::find(labels, data::unknown_class); first != labels.end()) {
    warnings.add(
        "{}: this label was not seen in training. Rows with such labels ({}) count as wrong.",
        targets.table->place(scored[static_cast<std::size_t>(first - labels.begin())],
                             targets.columns[0]),
        std::count(first, labels.end(), data::unknown_class));
  }
  return score_classes(predictions, places, labels);
}

Query::Query(const Dataset::Contents& data, const data::Preprocessing& preprocessing,
             bool need_targets, Team& team, Warnings& warnings)
    : table_(data.table), source_(data.table, data::every_row(data.table), preprocessing) {
  Workers alone;
  source_.audit(data::summarize({table_, source_.table_rows()}, team, alone), warnings);
  source_.warn_of_unseen(warnings);
  data::warn_of_index_base(preprocessing.schema, table_, warnings);
  try {
    find_targets(data, preprocessing);
  } catch (const InputError& problem) {
    if (need_targets || data.labels) throw;
    warnings.add("There is no score. {}", problem.what());
  }
  if (need_targets && scored_.empty()) {
    refuse("{}: has no targets to test against. Add the target column, or give --test-labels.",
           table_.source);
  }
  if (!scored_.empty() && scored_.size() < table_.rows()) {
    warnings.add("{}: the score leaves out {} without a target.", targets_.table->source,
                 counted(table_.rows() - scored_.size(), "row"));
  }
}

void Query::find_targets(const Dataset::Contents& data, const data::Preprocessing& preprocessing) {
  const data::Schema& schema = preprocessing.schema;
  targets_ = data::target_columns(data, data::match_columns(schema, table_).targets);
  if (targets_.columns.empty()) return;
  if (targets_.columns.size() != schema.target_names.size()) {
    refuse("{}: has {}, but the model has {}. Give labels of the kind it was trained on.",
           targets_.table->source, counted(targets_.columns.size(), "column"),
           counted(schema.target_names.size(), "target"));
  }
  if (preprocessing.targets.task == Task::regress) data::require_numbers(targets_);
  scored_ = data::rows_with_targets(targets_);
}

Predictions Query::answer(const Network& network, Team& team, Warnings& warnings) const {
  if (!network.domain().empty()) warn_outside_domain(network, source_, table_, warnings);
  Predictions predictions = evaluate(network, source_, table_, team);
  if (!scored_.empty()) {
    predictions.score = score(predictions, source_.table_rows(), scored_, targets_,
                              network.contents().preprocessing.targets, warnings);
  }
  return predictions;
}

}  // namespace network

Predictions predict(const Network& network, const Dataset& data, std::size_t threads) {
  network::require_described(network);
  Team team(threads);
  Warnings warnings;
  const network::Query query(data.contents(), network.contents().preprocessing, false, team,
                             warnings);
  Predictions predictions = query.answer(network, team, warnings);
  predictions.warnings = warnings.all();
  return predictions;
}

}  // namespace rankstream
