#include "explain/reasons.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "explain/walks.h"
#include "model/query.h"

namespace rankstream {
namespace explaining {
namespace {

// Against all the other classes together.
double log_odds(std::span<const float> scores, std::size_t label) {
  double peak = -std::numeric_limits<double>::infinity();
  for (std::size_t k = 0; k < scores.size(); ++k)
    peak = k != label ? std::max<double>(peak, scores[k]) : peak;
  double sum = 0;
  for (std::size_t k = 0; k < scores.size(); ++k)
    sum += k != label ? std::exp(scores[k] - peak) : 0;
  return scores[label] - peak - std::log(sum);
}

// What is explained, for each row that was asked about. The first is the row itself.
std::vector<double> take_values(const model::Model& model, Probe& probe, std::size_t& label) {
  FloatMatrix scores = probe.take_scores();
  if (model.spec.target.task == Task::regress)
    return model::to_predictions(scores, model, probe.exposures()).values;
  const std::vector<float> flat = scores.flat();
  if (model.spec.target.task == Task::multilabel) return {flat.begin(), flat.end()};
  const auto row = [&](std::size_t i) {
    return std::span(flat).subspan(i * scores.columns(), scores.columns());
  };
  if (label == absent)
    label = static_cast<std::size_t>(std::ranges::max_element(row(0)) - row(0).begin());
  std::vector<double> values(scores.rows());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = log_odds(row(i), label);
  return values;
}

}  // namespace

Explainer::Explainer(const model::Model& model, const std::optional<std::string>& label)
    : model_(model) {
  model.require_described();
  constexpr std::size_t most_inputs = 20'000;
  if (model.spec.inputs.size() > most_inputs)
    refuse("{}: has {} columns, but reasons can be given for at most {}. Fit on fewer.",
           model.source, model.spec.inputs.size(), most_inputs);
  const spec::Target& target = model.spec.target;
  if (target.classes.size() == 2) label_ = target.positive;
  if (!label) return;
  if (target.classes.empty()) refuse("{}: has no classes. Leave `label` out.", model.source);
  std::vector<std::string> known = target.output_names();
  label_ = spec::LevelFinder(known).find(*label);
  std::ranges::transform(known, known.begin(), in_quotes);
  if (label_ == absent)
    refuse("`label` is {}, which is no class. The classes are {}.", in_quotes(*label),
           some_of(known));
}

Reasons Explainer::none() const {
  Reasons reasons{.outputs = model_.spec.target.classes.empty() ? model_.outputs() : 1};
  for (std::size_t i = 0; i < model_.spec.inputs.size(); ++i)
    reasons.columns.push_back(model_.spec.input_name(i));
  return reasons;
}

// A probe matches its texts to the model's levels once, so it takes several rows.
Reasons Explainer::explain(const encode::TableCoder& coder, Range rows, ThreadPool& pool) const {
  Reasons all = none();
  all.rows = rows.count;
  const std::size_t width = all.columns.size() * all.outputs;
  all.values.resize(all.rows * width);
  all.base.resize(all.rows * all.outputs);
  all.classes.resize(model_.spec.target.classes.empty() ? 0 : all.rows);
  all.words.resize(all.rows);
  const std::size_t pieces = std::max(divide_up(all.rows, 32), std::min(pool.parts(), all.rows));
  pool.run(pieces, [&](std::size_t piece) {
    const Range own = share(all.rows, pieces, piece);
    Probe probe(model_);
    std::vector<Walks> planned;
    planned.reserve(own.count);
    for (std::size_t i = own.first; i < own.end(); ++i)
      planned.emplace_back(coder, rows.first + i, probe);
    for (std::size_t i = own.first; const Walks& walks : planned) {
      walks.ask(probe);
      std::size_t label = label_;
      const std::vector<double> values = take_values(model_, probe, label);
      walks.share_out(values, std::span(all.base).subspan(i * all.outputs, all.outputs),
                      std::span(all.values).subspan(i * width, width), all.words[i]);
      if (!all.classes.empty()) all.classes[i] = label;
      ++i;
    }
  });
  return all;
}

Reasons explain(const model::Model& model, const Dataset& data, const ExplainOptions& options) {
  const Explainer explainer(model, options.label);
  require_threads(options.threads);
  constexpr std::size_t most_values = std::size_t{1} << 28U;
  if (data.rows() > most_values / model.spec.inputs.size() / explainer.none().outputs)
    refuse("The reasons of {} would take over 2 GiB. Ask for fewer rows at a time.",
           counted(data.rows(), "row"));
  ThreadPool pool(options.threads);
  Warnings warnings;
  Communicator alone;
  const model::Query query(data, model, false, pool, alone, warnings);
  Reasons reasons = explainer.explain(query.coder(), {0, data.rows()}, pool);
  reasons.warnings = warnings.all();
  return reasons;
}

}  // namespace explaining

Reasons explain(const Ensemble& ensemble, const Dataset& data, const ExplainOptions& options) {
  return explaining::explain(ensemble.contents(), data, options);
}

Reasons explain(const Network& network, const Dataset& data, const ExplainOptions& options) {
  return explaining::explain(network.contents(), data, options);
}

}  // namespace rankstream
