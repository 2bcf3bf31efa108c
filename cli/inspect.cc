#include <memory>

#include "flags.h"
#include "io/bytes.h"
#include "io/envelope.h"
#include "model/ensemble.h"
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

  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  text += entry("Inputs", list_text(features::feature_names(preprocessing))) +
          entry("Scale", name_of(preprocessing.inputs.scale)) +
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

std::string inspect_network(io::TensorFile file, const std::string& source, bool json) {
  const Network network = model::from_file(std::move(file), source);
  Json metadata =
      network.contents().bare ? Json{{"kind", "tensors"}} : model::describe(network.contents());
  std::size_t parameters = 0;
  for (const Layer& layer : network.layers()) {
    metadata["layers"].push_back({{"inputs", layer.inputs}, {"outputs", layer.outputs}});
    parameters += layer.weight.size() + layer.bias.size();
  }
  metadata["parameters"] = parameters;
  metadata["features"] = features::feature_names(network.contents().preprocessing);
  return json ? json_text(metadata) : network_text(network, metadata);
}

std::string inspect_ensemble(io::TensorFile file, const std::string& source, bool json) {
  const Ensemble ensemble = model::ensemble_from_file(std::move(file), source);
  const Ensemble::Contents& contents = ensemble.contents();
  Json metadata = model::describe(contents);
  std::size_t parameters = 0;
  for (const model::Member& member : contents.members) parameters += member.parameters.count();
  metadata["parameters"] = parameters;
  if (json) return json_text(metadata);
  std::vector<std::string> inputs;
  inputs.reserve(contents.schema.inputs.size());
  for (const std::size_t field : contents.schema.inputs)
    inputs.push_back(contents.schema.field_name(field));
  return entry("Kind", fmt::format("ensemble, format {}", metadata["format"].dump())) +
         entry("Task",
               task_text(ensemble.task(), contents.targets.outputs(), ensemble.target_names())) +
         (ensemble.task() == Task::classify ? entry("Classes", list_text(ensemble.classes()))
                                            : "") +
         entry("Inputs", list_text(inputs)) + entry("Parameters", std::to_string(parameters)) +
         ensemble_text(metadata["report"]);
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
    if (!file.metadata.empty()) {
      const Json metadata = io::open_envelope(file, "", source);
      if (metadata["kind"] == "ensemble")
        return inspect_ensemble(std::move(file), source, arguments.json);
      if (metadata["kind"] == "checkpoint") {
        return inspect_checkpoint(std::move(file), metadata, source, arguments.json);
      }
      if (metadata["kind"] == "cp" || metadata["kind"] == "operator") {
        return inspect_result(std::move(file), metadata, source, arguments.json);
      }
    }
    return inspect_network(std::move(file), source, arguments.json);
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
