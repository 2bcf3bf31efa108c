#include <memory>
#include <utility>

#include "answers_csv.h"
#include "core/monitor.h"
#include "flags.h"
#include "io/atomic_file.h"
#include "model/model_file.h"
#include "model/query.h"
#include "model/score.h"
#include "outputs.h"
#include "spec/spec_file.h"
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
  spec::CopiedColumns copied;
};

// Items for a JSON list: the labels, if any are given, or else each row's values. With `decide`,
// those become 0 and 1.
std::string json_items(const Predictions& predictions, const Json& labels, bool decide) {
  Json items = Json::array();
  for (std::size_t i = 0; i < predictions.rows; ++i) {
    Json row(std::span(predictions.values).subspan(i * predictions.columns, predictions.columns));
    for (std::size_t k = 0; k < row.size() && decide; ++k) row[k] = row[k] > 0.5 ? 1 : 0;
    if (!labels.is_null()) row = labels[predictions.classes[i]];
    items.push_back(row.is_array() && row.size() == 1 ? row[0] : row);
  }
  const std::string list = json_text(items);
  return list.substr(1, list.rfind(']') - 1);
}

// Each output takes a pass over the rows, and none is held whole.
class Answers {
 public:
  Answers(const model::Model& model, const Dataset& data, const PredictArguments& arguments)
      : model_(model),
        arguments_(arguments),
        rows_(data.rows()),
        pool_(arguments.threads),
        query_(data, model, false, pool_, alone_, warnings_) {}

  void write_csv(const io::Write& write) {
    CsvWriter writer(model_, arguments_.copied, arguments_.probabilities);
    std::string text = writer.header();
    pass([&](const Predictions& run) {
      writer.append(run, text);
      write(std::exchange(text, {}));
    });
  }

  void print_json() {
    const Json labels =
        model_.spec.target.classes.empty() ? Json() : spec::typed_classes(model_.spec.target);
    print_list(R"({"predictions":[)", labels, model_.spec.target.task == Task::multilabel);
    if (arguments_.probabilities) print_list(R"(],"probabilities":[)", {}, false);
    Json rest{
        {"rows", rows_}, {"score", score()}, {"warnings", warnings_given()}, {"seconds", seconds_}};
    if (!labels.is_null()) rest["classes"] = labels;
    const spec::CopiedColumns& copied = arguments_.copied;
    for (std::size_t k = 0; k < copied.columns.size(); ++k) {
      Json& cells = rest["copied"][copied_name(copied, copied.columns[k])] = Json::array();
      for (std::size_t row = 0; row < rows_; ++row) cells.push_back(copied.cell(row, k));
    }
    print("]," + json_text(rest).substr(1));
  }

  [[nodiscard]] Json score() const { return score_ ? model::to_json(*score_) : Json(); }

 private:
  void print_list(std::string before, const Json& labels, bool decide) {
    pass([&](const Predictions& run) {
      print(std::exchange(before, ",") + json_items(run, labels, decide));
    });
  }

  void pass(const model::Listener& listener) {
    const bool first = std::exchange(fresh_, false);
    Warnings repeated;
    double writing = 0;
    score_ = query_.answer(first ? warnings_ : repeated, [&](const Predictions& run) {
      const Stopwatch watch;
      listener(run);
      writing += watch.seconds();
    });
    if (first) seconds_ = watch_.seconds() - writing;
  }

  const model::Model& model_;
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
  const std::shared_ptr<const model::Model> loaded = model::load(arguments.model);
  const model::Model& model = *loaded;
  arguments.reading.memory_limit = idle_bytes;  // With any limit, rows to predict stay in files.
  Communicator alone;
  const Dataset data =
      spec::read_like(arguments.data, model.purpose(), arguments.reading, alone,
                      arguments.copied.choices.empty() ? nullptr : &arguments.copied);
  if (arguments.probabilities && model.spec.target.task == Task::regress) {
    refuse("{}: predicts numbers, not classes. Leave --probabilities out.", arguments.model);
  }
  if (arguments.output) {
    require_no_table(*arguments.output,
                     CsvWriter(model, arguments.copied, arguments.probabilities).header(),
                     model.spec);
  }
  announce(data);
  Answers answers(model, data, arguments);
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
  flags.required("MODEL", arguments->model, "A model that rankstream wrote");
  flags.required("DATA", arguments->data, "Rows, with or without the target; - for stdin");
  flags.value("-o,--output", "FILE", arguments->output, "Write the CSV here, not to stdout");
  flags.toggle("--probabilities", arguments->probabilities, "Add a column for each class");
  flags.repeated("--copy", "COLUMN", arguments->copied.choices, "Pass it through, as for an id");
  flags.value("--labels", "FILE", arguments->reading.labels, "Targets to score against");
  flags.toggle("--json", arguments->json, "Print one JSON object");
  add_threads_flag(flags, arguments->threads);
  add_dialect_flags(flags, arguments->reading.dialect);
  return [arguments] { return run_predict(*arguments); };
}

}  // namespace rankstream::cli
