#pragma once

#include <cstddef>
#include <string>

#include "core/warnings.h"
#include "rankstream/fit.h"
#include "spec/dataset.h"

/// The options of `fit` that name a column or a label. Each is checked before any work starts.
namespace rankstream::fitting {

/// The one usable column that an option names. It is not a target.
[[nodiscard]] std::size_t one_column(const Dataset::Contents& data, const std::string& name,
                                     const Message& option);

/// Gives the spec its exposure, and takes the rows that have none out of `rows`.
void settle_exposure(const Dataset::Contents& data, const FitOptions& options, RowList& rows,
                     spec::DataSpec& spec, Warnings& warnings);

/// What the options say of the task.
[[nodiscard]] std::optional<Task> task_for(const FitOptions& options);

/// Gives the spec, which has its target, the positive class and the monotone columns.
void settle_directions(const Dataset::Contents& data, const FitOptions& options,
                       spec::DataSpec& spec);

}  // namespace rankstream::fitting
