#include <fstream>
#include <iterator>
#include <memory>
#include <sstream>
#include <utility>

#include "core/monitor.h"
#include "flags.h"
#include "io/atomic_file.h"
#include "io/csv_writer.h"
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

std::vector<std::string> csv_cells(std::vector<std::string> texts) {
  for (std::string& text : texts) text = io::csv_cell(text);
  return texts;
}

std::string copied_name(const spec::CopiedColumns& copied, std::size_t column) {
  const std::string& name = copied.table.columns[column].name;
  return name.empty() ? copied.table.column_name(column) : name;
}

// Predictions as CSV, after the columns that are copied.
class CsvWriter {
 public:
  CsvWriter(const model::Model& model, const spec::CopiedColumns& copied, bool probabilities)
      : targets_(model.spec.target),
        copied_(copied),
        probabilities_(probabilities),
        labels_(csv_cells(targets_.output_names())),
        exact_(!model.domain.empty()) {}

  [[nodiscard]] std::string header() const {
    std::vector<std::string> targets = targets_.names;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (targets[k].empty())
        targets[k] = targets.size() == 1 ? "prediction" : fmt::format("prediction_{}", k + 1);
    }
    std::vector<std::string> names;
    for (const std::size_t column : copied_.columns) {
      const std::string name = copied_name(copied_, column);
      names.push_back(std::ranges::count(targets, name) > 0 ? "true_" + name : name);
    }
    names.insert(names.end(), targets.begin(), targets.end());
    if (targets_.task == Task::classify) targets = targets_.output_names();
    for (std::size_t k = 0; k < targets.size() && probabilities_; ++k)
      names.push_back("p_" + targets[k]);
    return fmt::format("{}\n", fmt::join(csv_cells(names), ","));
  }

  // The runs come in order.
  void append(const Predictions& run, std::string& text) {
    const auto out = std::back_inserter(text);
    for (std::size_t i = 0; i < run.rows; ++i, ++row_) {
      for (std::size_t k = 0; k < copied_.columns.size(); ++k)
        text += io::csv_cell(copied_.cell(row_, k)) + ",";
      const auto values = std::span(run.values).subspan(i * run.columns, run.columns);
      for (std::size_t k = 0; k < values.size() && targets_.task == Task::regress; ++k)
        text += (k > 0 ? "," : "") + spell(values[k], k);
      if (targets_.task == Task::classify) text += labels_[run.classes[i]];
      for (std::size_t k = 0; k < targets_.answers.size(); ++k)
        text += (k > 0 ? "," : "") + io::csv_cell(targets_.answers[k][values[k] > 0.5 ? 1 : 0]);
      for (std::size_t k = 0; k < values.size() && probabilities_; ++k)
        fmt::format_to(out, ",{:.12g}", values[k]);
      text += '\n';
    }
  }

 private:
  // An answer is good to 9 digits of the target's deviation, however far from zero it lies. A
  // proved one needs all its digits.
  [[nodiscard]] std::string spell(double value, std::size_t k) const {
    const double digits = 9 + std::log10(std::abs(value * targets_.factor[k]));
    return exact_ || digits > 15
               ? fmt::format("{}", value)
               : fmt::format("{:.{}g}", value, static_cast<int>(std::max(digits, 12.0)));
  }

  const spec::Target& targets_;
  const spec::CopiedColumns& copied_;
  bool probabilities_;
  std::vector<std::string> labels_;
  bool exact_;
  std::size_t row_ = 0;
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

// Earlier answers have these columns, but for the probabilities and one that was copied or renamed.
void require_no_table(const std::filesystem::path& path, const std::string& header,
                      const spec::DataSpec& spec) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return;
  std::string line(mebibyte, '\0');
  std::ifstream(path).getline(line.data(), std::ssize(line));
  std::istringstream cells(line.substr(0, line.find_first_of(std::string("\r\0", 2))));
  const std::string ours = fmt::format(",{},", trim(header));
  std::size_t foreign = 0;
  for (std::string cell; std::getline(cells, cell, ',');) {
    if (cell.starts_with("p_") || ours.find("," + cell + ",") != std::string::npos) continue;
    const auto is_input = [&](std::size_t field) { return spec.fields[field].name == cell; };
    const bool data = cell.find_first_of(";\t|") != std::string::npos ||
                      std::ranges::any_of(spec.inputs, is_input);
    foreign += data ? 2 : 1;
  }
  if (foreign > 1)
    refuse(
        "{}: holds another table, which would be lost to the answers. Choose another name, or "
        "delete that file.",
        path.string());
}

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
