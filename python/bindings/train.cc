#include "areas.h"
#include "call.h"
#include "fit/fit.h"
#include "nets/train/report.h"

namespace rankstream::python {
namespace {

nb::tuple train_network(const Dataset& data, const nb::dict& keywords) {
  const Options given(keywords);
  TrainOptions options = train_options(given);
  Call call(given["progress"]);
  options.on_progress = [&](const TrainProgress& now) {
    return call.report({"training", now.step, now.steps, now.rank, now.loss});
  };
  const TrainReport report = call.run([&] { return train(data, options); });
  return nb::make_tuple(report.network, to_python(training::full_report(report)), call.history());
}

nb::tuple fit_ensemble(const Dataset& data, const std::optional<Vector>& groups,
                       const nb::dict& keywords) {
  const Options given(keywords);
  FitOptions options;
  RANKSTREAM_READ(given, options.task, options.scale, options.effort, options.folds, options.groups,
                  options.time_order, options.balance_classes, options.class_weights, options.test,
                  options.seed, options.threads, options.time_limit, options.exposure,
                  options.positive, options.increasing, options.decreasing);
  std::optional<std::string> loss;
  given.read("loss", loss);
  if (loss) options.loss = Loss::named(*loss);
  std::vector<std::string> families;
  given.read("families", families);
  for (const std::string& name : families)
    options.families.push_back(named<ModelFamily>("`families`", name));
  if (groups) options.group_values = values_of(*groups);
  Call call(given["progress"], options.on_progress);
  FitReport report = call.run([&] { return fit(data, options); });
  Predictions& answers = report.cross_validated;
  return nb::make_tuple(report.ensemble, to_python(fitting::full_report(report)),
                        to_array(std::move(answers.values), {answers.rows, answers.columns}));
}

}  // namespace

TrainOptions train_options(const Options& given) {
  TrainOptions options;
  RANKSTREAM_READ(given, options.task, options.scale, options.hidden, options.activation,
                  options.init, options.optimizer, options.epochs, options.batch_size,
                  options.learning_rate, options.schedule, options.momentum, options.l2,
                  options.tolerance, options.rank, options.remainder, options.dense,
                  options.validation, options.early_stopping, options.patience,
                  options.balance_classes, options.class_weights, options.test, options.seed,
                  options.threads, options.precision, options.weight_decay, options.dropout);
  if (!given["checkpoint"].is_none()) {
    given.read("checkpoint", options.checkpoint.emplace().path);
    given.read("resume", options.checkpoint->resume);
  }
  return options;
}

void bind_training(nb::module_& module) {
  module.def("train", train_network);
  module.def("fit", fit_ensemble, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace rankstream::python
