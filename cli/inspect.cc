#include <memory>

#include "export/export.h"
#include "flags.h"
#include "io/bytes.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "nets/train/checkpoint.h"
#include "numerics/operators/low_rank.h"
#include "numerics/tensor/decompose.h"
#include "saved_reports.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using io::Json;

struct InspectArguments {
  std::string file;
  bool json = false;
};

std::string network_text(const Network& network, const Json& metadata) {
  const bool bare = network.contents().bare;
  std::string text =
      entry("Kind", bare ? "tensors without metadata, usable with --init"
                         : fmt::format("network, format {}", metadata["format"].dump()));
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    const Layer& layer = network.layers()[i];
    text +=
        entry(fmt::format("Layer {}", i), fmt::format("{} -> {} {}", layer.inputs, layer.outputs,
                                                      bare ? "" : name_of(layer.activation)));
  }
  text += entry("Parameters", metadata["parameters"].dump());
  if (bare) return text;

  text += entry("Inputs", list_text(network.contents().feature_names())) +
          entry("Scale", name_of(network.contents().encoder.scale)) +
          entry("Task", name_of(network.task()));
  if (!network.target_names()[0].empty())
    text += entry("Target", list_text(network.target_names()));
  if (network.task() == Task::classify) text += entry("Classes", list_text(network.classes()));
  if (metadata.contains("report") && metadata["report"].contains("settings")) {
    text += entry("Trained on", counted(metadata["report"].at("rows"), "row")) +
            outcome_text(metadata["report"]);
  }
  for (const auto& [name, lower, upper] : network.domain()) {
    if (network.domain().size() <= 8)
      text += entry("Domain", fmt::format("{} from {} to {}", printable(name), lower, upper));
  }
  if (metadata.contains("report") && metadata["report"].contains("norm"))
    text += approximation_text(metadata["report"]);
  return text;
}

// It shows the file's own `format`, and otherwise the model as it is today.
std::string inspect_model(io::TensorFile file, const Json& format, const std::string& source,
                          bool json) {
  const std::shared_ptr<const model::Model> model = model::from_file(std::move(file), source);
  Json metadata = model->bare ? Json{{"kind", "tensors"}} : model::describe(*model);
  if (!model->bare) metadata["format"] = format;
  std::size_t parameters = 0;
  for (const model::Member& member : model->members) parameters += member.predictor->size();
  metadata["parameters"] = parameters;
  if (model->is_network()) {
    for (const Layer& layer : model->layers())
      metadata["layers"].push_back({{"inputs", layer.inputs}, {"outputs", layer.outputs}});
    metadata["features"] = model->feature_names();
    return json ? json_text(metadata) : network_text(Network(model), metadata);
  }
  if (json) return json_text(metadata);
  const spec::Target& target = model->spec.target;
  return entry("Kind",
               fmt::format("{}, format {}", model->compressed ? "compressed model" : "ensemble",
                           format.dump())) +
         entry("Task", task_text(target.task, target.outputs(), target.names)) +
         (target.classes.empty() ? "" : entry("Classes", list_text(target.output_names()))) +
         entry("Inputs", list_text(exporting::column_names(model->spec))) +
         entry("Parameters", std::to_string(parameters)) +
         (model->compressed ? compressed_text : ensemble_text)(metadata["report"]);
}

std::string inspect_checkpoint(io::TensorFile file, const Json& metadata, const std::string& source,
                               bool json) {
  const training::Checkpoint verified(std::move(file), source);
  if (json) return json_text(metadata);
  const Json& data = metadata.at("data");
  return entry("Kind", fmt::format("checkpoint, format {}", metadata["format"].dump())) +
         entry("Data", fmt::format("{}, {}", counted(data.at("rows"), "row"),
                                   counted(data.at("features"), "feature"))) +
         entry("Optimizer", settings_text(metadata.at("settings"))) +
         entry("Progress", counted(metadata.at("counters").at("step"), "step"));
}

// Each is loaded, so that a damaged file is not shown as sound.
std::string inspect_result(io::TensorFile file, const Json& metadata, const std::string& source,
                           bool json) {
  const bool cp = metadata["kind"] == "cp";
  if (cp) {
    static_cast<void>(tensor::cp_from_file(std::move(file), source));
  } else {
    static_cast<void>(operators::operator_from_file(std::move(file), source));
  }
  if (json) return json_text(metadata);
  return entry("Kind", fmt::format("{}, format {}", cp ? "CP model" : "operator",
                                   metadata["format"].dump())) +
         (cp ? cp_text : operator_text)(metadata.at("report"));
}

Exit run_inspect(const InspectArguments& arguments) {
  const std::string source = io::source_name(arguments.file);
  io::TensorFile file = io::read_safetensors(arguments.file);
  print(io::reading_metadata(source, [&] {
    Json metadata = file.metadata.empty() ? Json::object() : io::open_envelope(file, "", source);
    if (metadata["kind"] == "checkpoint")
      return inspect_checkpoint(std::move(file), metadata, source, arguments.json);
    if (metadata["kind"] == "cp" || metadata["kind"] == "operator")
      return inspect_result(std::move(file), metadata, source, arguments.json);
    return inspect_model(std::move(file), metadata["format"], source, arguments.json);
  }));
  return done;
}

}  // namespace

Action inspect_command(CLI::App& app) {
  const auto arguments = std::make_shared<InspectArguments>();
  Flags flags(app);
  flags.example("rankstream inspect model.safetensors");
  flags.required("FILE", arguments->file, "Any safetensors file that rankstream wrote");
  flags.toggle("--json", arguments->json, "Print all of its metadata as one JSON object");
  return [arguments] { return run_inspect(*arguments); };
}

}  // namespace rankstream::cli
