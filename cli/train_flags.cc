#include "train_flags.h"

#include "core/memory.h"
#include "flags.h"

namespace rankstream::cli {
namespace {

std::vector<std::size_t> parse_hidden(const std::string& text) {
  std::vector<std::size_t> hidden;
  if (text == "none") return hidden;
  for (const std::string& units : split_commas(text))
    hidden.push_back(parse_count("--hidden", units));
  return hidden;
}

void parse_class_weights(const std::string& text, TrainOptions& options) {
  if (text == "balanced") {
    options.balance_classes = true;
    return;
  }
  // A label may itself contain commas and equals signs; its weight is the first number that ends
  // it.
  std::string pending;
  for (const std::string& piece : split_commas(text)) {
    pending += piece;
    const std::size_t equals = pending.rfind('=');
    if (equals == std::string::npos) {
      pending += ", ";
      continue;
    }
    options.class_weights[pending.substr(0, equals)] = parse_real(
        "A weight in --class-weights", trim(std::string_view(pending).substr(equals + 1)));
    pending.clear();
  }
  if (!pending.empty()) {
    refuse("--class-weights is {}, but must be balanced or a list such as cat=2,dog=0.5.",
           in_quotes(text));
  }
}

void add_scoring_and_streaming_flags(Flags& flags, TrainArguments& arguments) {
  TrainOptions& training = arguments.training;
  flags.group("Held-out rows");
  flags.value("--validation", "SHARE", training.validation, "Hold out this share of the rows");
  flags.toggle("--early-stopping", training.early_stopping,
               "Keep the weights that do best on held-out rows");
  flags.value("--patience", "N", training.patience, "Epochs without gain before it stops");

  flags.group("Streaming");
  flags.value("--tolerance", "X", training.tolerance,
              "Relative error of the steps. Default: about 0.02; gd 0.1");
  flags.value("--rank", "K", training.rank, "Fix the rank. Default: from the tolerance");
  flags.value("--remainder", "carry|drop", training.remainder,
              "For gd: what the basis misses. Default: carry");
  flags.custom(
      "--precision", "auto|float32|bfloat16|int16",
      [&](const std::string& text) {
        training.precision = parse_word_or_auto<StepPrecision>("--precision", text);
      },
      "Of the steps' products. Default: auto");
  flags.toggle("--dense", training.dense, "Train exactly");
  flags.toggle("--compare", arguments.compare, "Also train exactly, and print both");
}

}  // namespace

void add_column_flags(Flags& flags, TrainArguments& arguments) {
  ReadOptions& reading = arguments.reading;
  TrainOptions& training = arguments.training;
  flags.group("Data (a COLUMN is a name or a number from 1; lists and ranges such as 2,5-9 work)");
  flags.repeated("--target", "COLUMN", reading.targets,
                 "What to predict. Default: the last column");
  flags.value("--labels", "FILE", reading.labels, "A second file that holds the targets");
  flags.repeated("--ignore", "COLUMN", reading.ignore, "Leave it out");
  flags.repeated("--keep", "COLUMN", reading.keep,
                 "Use it as it is, even with identifiers or wild values");
  flags.repeated("--categorical", "COLUMN", reading.categorical, "Its numbers are only names");
  flags.value("--weights", "COLUMN", reading.weights, "It gives each row's weight");
  flags.custom(
      "--class-weights", "balanced|LABEL=X,...",
      [&](const std::string& text) { parse_class_weights(text, training); },
      "Weigh the rows by their class");
  flags.value("--task", "classify|regress|multilabel", training.task,
              "Default: inferred from the target");
  flags.custom(
      "--scale", "auto|standard|shared|sparse|none",
      [&](const std::string& text) { training.scale = parse_word_or_auto<Scale>("--scale", text); },
      "Default: auto. The last two are for train");
}

void add_network_flags(Flags& flags, TrainArguments& arguments) {
  TrainOptions& training = arguments.training;
  flags.group("Network and optimizer");
  flags.custom(
      "--hidden", "N[,N...]|none",
      [&](const std::string& text) { training.hidden = parse_hidden(text); },
      "Units in each hidden layer. Default: 100");
  flags.value("--activation", "relu|tanh|sigmoid|gelu", training.activation, "Default: relu");
  flags.value("--init", "MODEL", arguments.init, "Start from its weights");
  flags.value("--optimizer", "adam|sgd|gd", training.optimizer, "Default: adam. gd is full-batch");
  flags.value("--epochs", "N", training.epochs, "Default: enough for 2000 to 12000 steps");
  flags.value("--batch-size", "N", training.batch_size, "Default: 32 to 200, by the rows");
  flags.value("--learning-rate", "X", training.learning_rate,
              "Default: up to 0.004; sgd 0.01; gd 0.05");
  flags.value("--schedule", "linear|cosine|constant", training.schedule,
              "How the rate falls. Default: linear");
  flags.value("--momentum", "X", training.momentum, "For sgd. Default: 0.9");
  flags.value("--l2", "X", training.l2, "Default: 0.01, falling with the rows");
  flags.value("--weight-decay", "X", training.weight_decay, "Decoupled, as in AdamW. Default: 0");
  flags.value("--dropout", "SHARE", training.dropout, "Of the hidden units. Default: 0");
}

void add_file_flags(Flags& flags, TrainArguments& arguments) {
  flags.required("DATA", arguments.data,
                 "CSV, xlsx, Parquet, Arrow, ARFF, LIBSVM, npy, npz or IDX; - for stdin");
  flags.required("-o,--output", arguments.output, "The model to write, a safetensors file");
  flags.value("--test", "DATA", arguments.test, "Rows to score the model on");
  flags.value("--test-labels", "FILE", arguments.test_labels, "Their targets, in a second file");
  flags.value("--test-sheet,--test-arrays", "NAME", arguments.test_sheet,
              "Their sheet or arrays. Default: as --sheet");
  add_run_flags(flags, arguments.json, arguments.training.seed, arguments.training.threads);
  add_report_flag(flags, arguments.page);
  flags.custom(
      "--memory-limit", "SIZE",
      [&](const std::string& text) {
        arguments.reading.memory_limit = require_size("--memory-limit", text);
      },
      "Such as 500M or 2G. Default: the machine's");
}

void add_train_flags(CLI::App& app, TrainArguments& arguments) {
  Flags flags(app);
  flags.example("rankstream train table.csv --target price --validation 0.2 -o model.safetensors");
  add_file_flags(flags, arguments);
  add_column_flags(flags, arguments);
  add_network_flags(flags, arguments);
  add_scoring_and_streaming_flags(flags, arguments);
  flags.group("Stopping and resuming");
  flags.value("--checkpoint", "FILE", arguments.checkpoint, "Save the run here as it goes");
  flags.toggle("--resume", arguments.resume, "Go on from the checkpoint");
  flags.value("--stop-after", "EPOCH", arguments.stop_after, "Save and stop after this epoch");
  add_dialect_flags(flags, arguments.reading.dialect);
}

}  // namespace rankstream::cli
