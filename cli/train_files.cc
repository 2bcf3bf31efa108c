#include "train_files.h"

#include <thread>

#include "infer/training_data.h"
#include "outputs.h"
#include "processes.h"
#include "spec/new_rows.h"
#include "terminal.h"

namespace rankstream::cli {

void check_data_paths(const TrainArguments& arguments) {
  Paths inputs{arguments.data, arguments.reading.labels, arguments.test, arguments.test_labels};
  if (std::ranges::count(inputs, std::filesystem::path("-")) > 1) {
    refuse("Standard input can be read only once. Give the other data as files.");
  }
  for (const auto& input : inputs) {
    std::error_code ignored;
    if (processes().count() > 1 && input &&
        (*input == "-" || std::filesystem::is_other(*input, ignored)))
      refuse("Standard input or a pipe reaches only the first process. Give the data as a file.");
  }
  if (arguments.test_labels && !arguments.test) {
    refuse("--test-labels needs the rows that they belong to. Add --test.");
  }
  if (arguments.test_sheet && !arguments.test)
    refuse("--test-sheet needs the file that it is in. Add --test.");
  if (!processes().is_root()) return;
  require_outputs({.model = arguments.output}, inputs);  // It may replace the model of --init.
  inputs.insert(inputs.end(), {arguments.output, arguments.init});
  require_outputs({.page = arguments.page, .other = arguments.checkpoint}, inputs);
}

// A launcher may have bound each process to its own cores, or have left all of them to all.
std::size_t threads_for(std::size_t given) {
  if (given > 0 || processes().local_count() == 1) return given;
  return std::clamp<std::size_t>(std::thread::hardware_concurrency() / processes().local_count(), 1,
                                 available_cores());
}

Dataset read_inputs(TrainArguments& arguments, Communicator& readers) {
  Dataset data = infer::read_training(arguments.data, arguments.reading, readers);
  announce(data);
  if (arguments.test) {
    Dialect dialect = arguments.reading.dialect;
    if (arguments.test_sheet) dialect.sheet = arguments.test_sheet;
    arguments.training.test = spec::read_like(*arguments.test, {data.contents().spec},
                                              {.labels = arguments.test_labels,
                                               .dialect = dialect,
                                               .memory_limit = arguments.reading.memory_limit},
                                              readers);
    announce(*arguments.training.test);
  }
  return data;
}

void add_notes(const Dataset& data, const std::optional<Dataset>& test, io::Json& report) {
  report["detected"] = data.notes();
  io::Json all = data.warnings();
  if (test) std::ranges::copy(test->warnings(), std::back_inserter(all));
  all.insert(all.end(), report["warnings"].begin(), report["warnings"].end());
  report["warnings"] = std::move(all);
}

}  // namespace rankstream::cli
