#include "areas.h"
#include "call.h"
#include "train/report.h"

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

}  // namespace

TrainOptions train_options(const Options& given) {
  TrainOptions options;
  given.read("task", options.task);
  given.read("scale", options.scale);
  given.read("hidden", options.hidden);
  given.read("activation", options.activation);
  given.read("init", options.init);
  given.read("optimizer", options.optimizer);
  given.read("epochs", options.epochs);
  given.read("batch_size", options.batch_size);
  given.read("learning_rate", options.learning_rate);
  given.read("schedule", options.schedule);
  given.read("momentum", options.momentum);
  given.read("l2", options.l2);
  given.read("tolerance", options.tolerance);
  given.read("rank", options.rank);
  given.read("remainder", options.remainder);
  given.read("dense", options.dense);
  given.read("validation", options.validation);
  given.read("early_stopping", options.early_stopping);
  given.read("patience", options.patience);
  given.read("balance_classes", options.balance_classes);
  given.read("class_weights", options.class_weights);
  given.read("test", options.test);
  given.read_run(options);
  if (!given["checkpoint"].is_none()) {
    given.read("checkpoint", options.checkpoint.emplace().path);
    given.read("resume", options.checkpoint->resume);
  }
  return options;
}

void bind_training(nb::module_& module) { module.def("train", train_network); }

}  // namespace rankstream::python
