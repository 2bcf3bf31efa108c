#include <chrono>
#include <iterator>
#include <memory>

#include "flags.h"
#include "formats/atomic_file.h"
#include "formats/csv_writer.h"
#include "network/metadata.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using formats::Json;

struct PredictArguments {
  std::string model;
  std::string data;
  std::optional<std::filesystem::path> output;
  bool probabilities = false;
  bool json = false;
  std::size_t threads = 0;
  ReadOptions reading;
};

std::vector<std::string> header(const Network& network, bool probabilities) {
  std::vector<std::string> names = network.target_names();
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (!names[k].empty()) continue;
    names[k] = names.size() == 1 ? "prediction" : fmt::format("prediction_{}", k + 1);
  }
  if (probabilities) {
    for (const std::string& label : network.classes()) names.push_back("p_" + label);
  }
  return names;
}

std::string csv_text(const Network& network, const Predictions& predictions, bool probabilities) {
  std::vector<std::string> names = header(network, probabilities);
  std::vector<std::string> labels = network.classes();
  for (std::vector<std::string>* texts : {&names, &labels}) {
    for (std::string& text : *texts) text = formats::csv_cell(text);
  }
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  const bool classes = network.task() == Task::classify;
  for (std::size_t i = 0; i < predictions.rows; ++i) {
    const auto values =
        std::span(predictions.values).subspan(i * predictions.columns, predictions.columns);
    if (classes) text += labels[predictions.classes[i]];
    if (classes && probabilities) {
      for (const double p : values)
        fmt::format_to(std::back_inserter(text), ",{}", static_cast<float>(p));
    }
    // A target far from zero needs more digits than a float has, and a proved one needs all.
    const char* pattern = network.domain().empty() ? "{:.12g}" : "{}";
    if (!classes)
      fmt::format_to(std::back_inserter(text), fmt::runtime(pattern), fmt::join(values, ","));
    text += '\n';
  }
  return text;
}

Json json_report(const Network& network, const Predictions& predictions, bool probabilities) {
  Json json{{"rows", predictions.rows},
            {"score", predictions.score ? network::to_json(*predictions.score) : Json()},
            {"warnings", predictions.warnings}};
  const bool classes = network.task() == Task::classify;
  if (classes) json["classes"] = network::describe(network.contents())["classes"];
  Json rows = Json::array();
  Json labels = Json::array();
  for (std::size_t i = 0; i < predictions.rows; ++i) {
    const auto values =
        std::span(predictions.values).subspan(i * predictions.columns, predictions.columns);
    if (classes) labels.push_back(json["classes"][predictions.classes[i]]);
    if (!classes || probabilities)
      rows.push_back(values.size() == 1 ? Json(values[0]) : Json(values));
  }
  json["predictions"] = classes ? labels : rows;
  if (probabilities) json["probabilities"] = rows;
  return json;
}

Exit run_predict(PredictArguments& arguments) {
  if (arguments.output == "-") arguments.output.reset();
  if (arguments.output) {
    require_output(*arguments.output, {arguments.model, arguments.data, arguments.reading.labels});
  }
  const Network network = Network::load(arguments.model);
  const Dataset data = read_dataset(arguments.data, network, arguments.reading);
  if (arguments.probabilities && network.task() != Task::classify) {
    refuse("{}: predicts numbers, not classes. Leave --probabilities out.", arguments.model);
  }
  announce(data);
  const auto began = std::chrono::steady_clock::now();
  const Predictions predictions = predict(network, data, arguments.threads);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - began;
  for (const std::string& warning : predictions.warnings) say("warning", warning);

  if (arguments.output) {
    formats::write_file(*arguments.output, csv_text(network, predictions, arguments.probabilities));
  }
  if (arguments.json) {
    Json json = json_report(network, predictions, arguments.probabilities);
    json["seconds"] = time.count();
    print(json_text(json));
    return done;
  }
  if (!arguments.output) print(csv_text(network, predictions, arguments.probabilities));
  if (predictions.score) say("score", score_text(network::to_json(*predictions.score)));
  return done;
}

}  // namespace

Action predict_command(CLI::App& app) {
  const auto arguments = std::make_shared<PredictArguments>();
  Flags flags(app);
  flags.example("rankstream predict model.safetensors new.csv --probabilities -o answers.csv");
  flags.required("MODEL", arguments->model, "A network that rankstream wrote");
  flags.required("DATA", arguments->data, "Rows, with or without the target; - for stdin");
  flags.value("-o,--output", "FILE", arguments->output, "Write the CSV here, not to stdout");
  flags.toggle("--probabilities", arguments->probabilities, "Add a column for each class");
  flags.value("--labels", "FILE", arguments->reading.labels, "Targets to score against");
  flags.toggle("--json", arguments->json, "Print one JSON object");
  add_threads_flag(flags, arguments->threads);
  add_dialect_flags(flags, arguments->reading.dialect);
  return [arguments] { return run_predict(*arguments); };
}

}  // namespace rankstream::cli
