#pragma once

#include "core/communicator.h"
#include "io/json.h"
#include "train_flags.h"

/// What `train` and `fit` both do before and after they learn.
namespace rankstream::cli {

/// Refuses inputs that cannot all be read, and outputs that cannot be written or would replace one.
void check_data_paths(const TrainArguments& arguments);

/// The threads that were asked for, or else this process's share of the cores.
[[nodiscard]] std::size_t threads_for(std::size_t given);

/// The test rows go into the options. `readers` share the rows among them.
[[nodiscard]] Dataset read_inputs(TrainArguments& arguments, Communicator& readers);

/// Adds what reading detected and warned of to a report.
void add_notes(const Dataset& data, const std::optional<Dataset>& test, io::Json& report);

}  // namespace rankstream::cli
