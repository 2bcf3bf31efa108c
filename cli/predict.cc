#include <functional>
#include <memory>
#include <utility>

#include "answers_csv.h"
#include "core/monitor.h"
#include "explain/reasons.h"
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
  Extras extras;
  bool json = false;
  ReadOptions reading;
  spec::CopiedColumns copied;
};

// The JSON of one row of a run.
using RowJson = std::function<Json(const Predictions&, std::size_t)>;

// One value has no list around it.
Json row_json(const std::vector<double>& values, std::size_t i, std::size_t width) {
  return width == 1 ? Json(values[i]) : Json(std::span(values).subspan(i * width, width));
}

Json reasons_json(const Reasons& reasons, std::size_t i) {
  Json json{{"base", row_json(reasons.base, i, reasons.outputs)}, {"values", Json::array()}};
  for (std::size_t j = 0; j < reasons.columns.size(); ++j)
    json["values"].push_back(
        row_json(reasons.values, i * reasons.columns.size() + j, reasons.outputs));
  for (const auto& [column, word, value] : reasons.words[i])
    json["words"][reasons.columns[column]][word] = value;
  return json;
}

// Each output takes a pass over the rows, and none is held whole.
class Answers {
 public:
  Answers(const model::Model& model, const Dataset& data, const PredictArguments& arguments)
      : model_(model),
        arguments_(arguments),
        rows_(data.rows()),
        pool_(arguments.extras.options.threads),
        query_(data, model, false, pool_, alone_, warnings_) {
    if (arguments.extras.reasons) explainer_.emplace(model, std::nullopt);
  }

  void write_csv(const io::Write& write) {
    CsvWriter writer(model_, arguments_.copied, arguments_.extras);
    std::string text = writer.header();
    pass(explainer_.has_value(), [&](const Predictions& run) {
      writer.append(run, text, reasons_);
      write(std::exchange(text, {}));
    });
  }

  void print_json() {
    const Json labels =
        model_.spec.target.classes.empty() ? Json() : spec::typed_classes(model_.spec.target);
    const Extras& extras = arguments_.extras;
    print_list("{", "predictions", [&](const Predictions& run, std::size_t i) {
      if (!labels.is_null()) return labels[run.classes[i]];
      Json row(std::span(run.values).subspan(i * run.columns, run.columns));
      for (std::size_t k = 0; k < row.size() && model_.spec.target.task == Task::multilabel; ++k)
        row[k] = objective::says_yes(row[k], extras.options.threshold) ? 1 : 0;
      return row.size() == 1 ? row[0] : row;
    });
    if (extras.probabilities) print_values("probabilities", &Predictions::values);
    if (extras.options.coverage) print_intervals(labels);
    if (explainer_)
      print_list("],", "reasons", [&](const Predictions& /*run*/, std::size_t i) {
        return reasons_json(reasons_, i);
      });
    Json rest{
        {"rows", rows_}, {"score", score()}, {"warnings", warnings_given()}, {"seconds", seconds_}};
    if (!labels.is_null()) rest["classes"] = labels;
    if (explainer_) rest["reason_columns"] = explainer_->none().columns;
    const spec::CopiedColumns& copied = arguments_.copied;
    for (std::size_t k = 0; k < copied.columns.size(); ++k) {
      Json& cells = rest["copied"][copied_name(copied, copied.columns[k])] = Json::array();
      for (std::size_t row = 0; row < rows_; ++row) cells.push_back(copied.cell(row, k));
    }
    print("]," + json_text(rest).substr(1));
  }

  [[nodiscard]] Json score() const { return score_ ? model::to_json(*score_) : Json(); }

 private:
  void print_list(std::string before, std::string_view key, const RowJson& of_row) {
    before += fmt::format(R"("{}":[)", key);
    pass(key == "reasons", [&](const Predictions& run) {
      Json items = Json::array();
      for (std::size_t i = 0; i < run.rows; ++i) items.push_back(of_row(run, i));
      const std::string list = json_text(items);
      print(std::exchange(before, ",") + list.substr(1, list.rfind(']') - 1));
    });
  }

  void print_values(std::string_view key, std::vector<double> Predictions::*list) {
    print_list("],", key, [&](const Predictions& run, std::size_t i) {
      return row_json(run.*list, i, run.columns);
    });
  }

  void print_intervals(const Json& labels) {
    if (labels.is_null()) {
      print_values("low", &Predictions::low);
      print_values("high", &Predictions::high);
      return;
    }
    print_list("],", "sets", [&](const Predictions& run, std::size_t i) {
      Json set = Json::array();
      for (std::size_t k = 0; k < run.columns; ++k) {
        if (run.sets[i * run.columns + k] != 0) set.push_back(labels[k]);
      }
      return set;
    });
  }

  // With `explained`, the listener finds each run's reasons in `reasons_`.
  void pass(bool explained, const model::Listener& listener) {
    std::size_t row = 0;
    const bool first = std::exchange(fresh_, false);
    Warnings repeated;
    double writing = 0;
    score_ = query_.answer(
        first ? warnings_ : repeated,
        [&](const Predictions& run) {
          if (explained && explainer_)
            reasons_ = explainer_->explain(query_.coder(), {row, run.rows}, pool_);
          row += run.rows;
          const Stopwatch watch;
          listener(run);
          writing += watch.seconds();
        },
        arguments_.extras.options);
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
  std::optional<explaining::Explainer> explainer_;
  Reasons reasons_;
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
  model::require_possible(model, arguments.extras.options, "`interval`");
  arguments.reading.memory_limit = idle_bytes;  // With any limit, rows to predict stay in files.
  Communicator alone;
  const Dataset data =
      spec::read_like(arguments.data, model.purpose(), arguments.reading, alone,
                      arguments.copied.choices.empty() ? nullptr : &arguments.copied);
  if (arguments.extras.probabilities && model.spec.target.task == Task::regress) {
    refuse("{}: predicts numbers, not classes. Leave --probabilities out.", arguments.model);
  }
  if (arguments.output) {
    require_no_table(*arguments.output,
                     CsvWriter(model, arguments.copied, arguments.extras).header(), model.spec);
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
  flags.toggle("--probabilities", arguments->extras.probabilities, "Add a column for each class");
  PredictOptions& options = arguments->extras.options;
  flags.value("--threshold", "P", options.threshold,
              "Give the positive class from this probability on");
  flags.value("--interval", "P", options.coverage,
              "Add an interval, or a set of classes, that holds this share of the truths");
  flags.toggle("--explain", arguments->extras.reasons, "Add each column's part in the answer");
  flags.repeated("--copy", "COLUMN", arguments->copied.choices, "Pass it through, as for an id");
  flags.value("--labels", "FILE", arguments->reading.labels, "Targets to score against");
  flags.toggle("--json", arguments->json, "Print one JSON object");
  add_threads_flag(flags, options.threads);
  add_dialect_flags(flags, arguments->reading.dialect);
  return [arguments] { return run_predict(*arguments); };
}

}  // namespace rankstream::cli
