// What the scikit-learn estimators train with. Their state crosses as plain arrays, so that a
// pickle holds nothing of this module.
#include "train/epochs.h"

#include "areas.h"
#include "call.h"
#include "features/running_scale.h"
#include "model/rescale.h"
#include "train/report.h"

namespace rankstream::python {
namespace {

using training::Epochs;
using Floats = Input<float, nb::ndim<2>>;

// The scale's name, the weight so far, and a row of mean, deviation and indicator for each input
// and each target.
using ScaleState = std::tuple<std::optional<std::string>, double, Grid, Grid>;
using MomentumState = std::tuple<std::vector<Floats>, std::vector<Floats>, std::size_t>;

std::vector<features::Summary> summaries_of(const Grid& rows) {
  std::vector<features::Summary> summaries(rows.size() / 3);
  for (std::size_t j = 0; j < summaries.size(); ++j) {
    const double* row = rows.data() + 3 * j;
    summaries[j] = {.mean = row[0], .deviation = row[1], .indicator = row[2] != 0};
  }
  return summaries;
}

nb::object summary_rows(const std::vector<features::Summary>& summaries) {
  Matrix rows{summaries.size(), 3};
  for (std::size_t j = 0; j < rows.rows; ++j) {
    rows(j, 0) = summaries[j].mean;
    rows(j, 1) = summaries[j].deviation;
    rows(j, 2) = summaries[j].indicator ? 1 : 0;
  }
  return to_array(std::move(rows));
}

features::RunningScale scale_of(const ScaleState& state) {
  const auto& [name, weight, inputs, targets] = state;
  return {name ? std::optional(named<Scale>("scale", *name)) : std::nullopt, weight,
          summaries_of(inputs), summaries_of(targets)};
}

nb::tuple update_scale(const ScaleState& state, const Dataset& data, const Positions& rows,
                       bool with_targets, std::size_t threads) {
  features::RunningScale scale = scale_of(state);
  Call().run([&] {
    ThreadPool pool(threads);
    scale.add(data.contents(), values_of(rows), with_targets, pool);
    return true;
  });
  return nb::make_tuple(name_of(*scale.scale), scale.weight, summary_rows(scale.inputs),
                        summary_rows(scale.targets));
}

// With `raw`, the layers act on unscaled inputs. A label is its text, and its number if it has one.
Network scaled_network(const LayerArrays& arrays, const ScaleState& state, bool raw,
                       const std::vector<std::string>& names,
                       const std::vector<std::pair<std::string, std::optional<double>>>& labels) {
  Network::Contents contents = model::plain_contents(layers_of(arrays), Precision::float64);
  features::Preprocessing plan = std::move(contents.preprocessing);
  scale_of(state).apply(plan);
  plan.schema.named = !names.empty();
  for (std::size_t j = 0; j < names.size(); ++j) plan.schema.fields.at(j).name = names[j];
  for (std::size_t k = 0; k < labels.size(); ++k) {
    plan.targets.classes.at(k) = {labels[k].first, labels[k].second};
    if (!labels[k].second) plan.schema.target_kind = features::Kind::text;
  }
  contents = model::plain_contents(
      raw ? model::extract_scaling(std::move(contents.layers), plan) : std::move(contents.layers),
      Precision::float32);
  contents.preprocessing = std::move(plan);
  return Network(std::make_shared<const Network::Contents>(std::move(contents)));
}

model::Parameters parameters_of(const std::vector<Floats>& arrays) {
  model::Parameters parameters;
  for (const Floats& array : arrays)
    parameters.layers.emplace_back(
        ConstView{array.data(), array.shape(0), array.shape(1), array.shape(1)});
  return parameters;
}

nb::list moment_arrays(const model::Parameters& parameters) {
  nb::list arrays;
  for (const FloatMatrix& layer : parameters.layers) {
    std::vector<float> values(layer.rows() * layer.columns());
    copy(layer, {values.data(), layer.rows(), layer.columns(), layer.columns()});
    arrays.append(to_array(std::move(values), {layer.rows(), layer.columns()}));
  }
  return arrays;
}

std::unique_ptr<Epochs> begin_epochs(const Dataset& data, const Positions& rows,
                                     const Network& start, const MomentumState& state,
                                     const nb::dict& keywords) {
  const Options given(keywords);
  Epochs::Plan plan{};
  given.read("optimizer", plan.settings.optimizer);
  given.read("epochs", plan.settings.epochs);
  given.read("batch_size", plan.settings.batch_size);
  given.read("learning_rate", plan.settings.learning_rate);
  given.read("momentum", plan.settings.momentum);
  given.read("tolerance", plan.settings.tolerance);
  given.read("rank", plan.settings.rank);
  given.read("alpha", plan.recipe.alpha);
  given.read("nesterov", plan.recipe.nesterov);
  given.read("first_decay", plan.recipe.first_decay);
  given.read("second_decay", plan.recipe.second_decay);
  given.read("epsilon", plan.recipe.epsilon);
  given.read("trained", plan.trained);
  given.read("threads", plan.threads);
  const auto& [first, second, steps] = state;
  const training::Momentum momentum{parameters_of(first), parameters_of(second), steps};
  return Call().run(
      [&] { return std::make_unique<Epochs>(data, values_of(rows), start, plan, momentum); });
}

}  // namespace

void bind_epochs(nb::module_& module) {
  module.def("update_scale", update_scale);
  module.def("scaled_network", scaled_network);
  module.def("raw_layers", [](const Network& network) {
    return to_python(model::absorb_scaling(network.contents()));
  });
  nb::class_<Epochs>(module, "Epochs")
      .def_static("begin", begin_epochs)
      .def("run",
           [](Epochs& epochs, const Positions& order, double rate) {
             return Call().run([&] { return epochs.run({order.data(), order.size()}, rate); });
           })
      .def("network", &Epochs::network)
      .def("momentum",
           [](const Epochs& epochs) {
             const training::Momentum kept = epochs.momentum();
             return nb::make_tuple(moment_arrays(kept.first), moment_arrays(kept.second),
                                   kept.steps);
           })
      .def("finish", [](Epochs& epochs) {
        return to_python(training::lasting_report(Call().run([&] { return epochs.finish(); })));
      });
}

}  // namespace rankstream::python
