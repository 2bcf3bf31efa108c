#include <iterator>
#include <memory>
#include <utility>

#include "core/monitor.h"
#include "flags.h"
#include "io/atomic_file.h"
#include "io/csv_writer.h"
#include "model/model_file.h"
#include "model/predict.h"
#include "outputs.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using io::Json;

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

std::vector<std::string> csv_cells(std::vector<std::string> texts) {
  for (std::string& text : texts) text = io::csv_cell(text);
  return texts;
}

std::string csv_rows(const Network& network, const Predictions& predictions, bool probabilities) {
  const std::vector<std::string> labels = csv_cells(network.classes());
  std::string text;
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

// Items for a JSON list: the labels, if any are given, or else each row's values.
std::string json_items(const Predictions& predictions, const Json& labels) {
  Json items = Json::array();
  for (std::size_t i = 0; i < predictions.rows; ++i) {
    const auto values =
        std::span(predictions.values).subspan(i * predictions.columns, predictions.columns);
    if (labels.is_null()) {
      items.push_back(values.size() == 1 ? Json(values[0]) : Json(values));
    } else {
      items.push_back(labels[predictions.classes[i]]);
    }
  }
  const std::string list = json_text(items);
  return list.substr(1, list.rfind(']') - 1);
}

// Each output takes a pass over the rows, and none is held whole.
class Answers {
 public:
  Answers(const Network& network, const Dataset& data, const PredictArguments& arguments)
      : network_(network),
        arguments_(arguments),
        rows_(data.rows()),
        pool_(arguments.threads),
        query_(data.contents(), network.contents().preprocessing, false, pool_, alone_, warnings_) {
  }

  void write_csv(const io::Write& write) {
    std::string text =
        fmt::format("{}\n", fmt::join(csv_cells(header(network_, arguments_.probabilities)), ","));
    pass([&](const Predictions& run) {
      write(std::exchange(text, {}) + csv_rows(network_, run, arguments_.probabilities));
    });
  }

  void print_json() {
    const bool classes = network_.task() == Task::classify;
    const Json labels = classes ? model::describe(network_.contents())["classes"] : Json();
    print_list(R"({"predictions":[)", labels);
    if (arguments_.probabilities) print_list(R"(],"probabilities":[)", {});
    Json rest{
        {"rows", rows_}, {"score", score()}, {"warnings", warnings_.all()}, {"seconds", seconds_}};
    if (classes) rest["classes"] = labels;
    print("]," + json_text(rest).substr(1));
  }

  [[nodiscard]] Json score() const { return score_ ? model::to_json(*score_) : Json(); }

 private:
  void print_list(std::string before, const Json& labels) {
    pass([&](const Predictions& run) {
      print(std::exchange(before, ",") + json_items(run, labels));
    });
  }

  void pass(const model::Query::Listener& listener) {
    const bool first = std::exchange(fresh_, false);
    Warnings repeated;
    double writing = 0;
    score_ = query_.answer(network_, first ? warnings_ : repeated, [&](const Predictions& run) {
      const Stopwatch watch;
      listener(run);
      writing += watch.seconds();
    });
    if (first) seconds_ = watch_.seconds() - writing;
  }

  const Network& network_;
  const PredictArguments& arguments_;
  std::size_t rows_;
  Stopwatch watch_;
  ThreadPool pool_;
  Communicator alone_;
  Warnings warnings_{[](const std::string& warning) { warn(warning); }};
  model::Query query_;
  std::optional<Score> score_;
  bool fresh_ = true;
  double seconds_ = 0;
};

Exit run_predict(PredictArguments& arguments) {
  if (arguments.output == "-") arguments.output.reset();
  if (arguments.output) {
    require_output(*arguments.output, {arguments.model, arguments.data, arguments.reading.labels});
  }
  const Network network = Network::load(arguments.model);
  arguments.reading.memory_limit = idle_bytes;  // With any limit, rows to predict stay in files.
  const Dataset data = read_dataset(arguments.data, network, arguments.reading);
  if (arguments.probabilities && network.task() != Task::classify) {
    refuse("{}: predicts numbers, not classes. Leave --probabilities out.", arguments.model);
  }
  announce(data);
  Answers answers(network, data, arguments);
  if (arguments.output) {
    io::write_pieces(*arguments.output, [&](const io::Write& write) { answers.write_csv(write); });
  }
  if (arguments.json) {
    answers.print_json();
    return done;
  }
  if (!arguments.output) answers.write_csv(print);
  if (!answers.score().is_null()) say("score", score_text(answers.score()));
  return done;
}

}  // namespace

Action predict_command(CLI::App& app) {
  const auto arguments = std::make_shared<PredictArguments>();
  Flags flags(app);
  flags.example("rankstream predict model.safetensors new.csv -o answers.csv");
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
