#pragma once

#include <vector>

#include "fit/trials.h"

/// What the held-out rows show of a model, for its report. No point that is saved stands for one
/// row alone.
namespace rankstream::fitting {

/// Predictions in bins of equal size: those of each row's subject, or of all its labels.
[[nodiscard]] std::vector<CalibrationBin> calibration_bins(const Trials& trials);

/// For two classes, sets the report's `curve` and `thresholds`.
void add_thresholds(const Trials& trials, FitReport& report);

/// Sets the report's time and `over_time`, and then its `worst` and `sample`, which show these
/// inputs.
void add_rows(const Trials& trials, const std::vector<std::size_t>& inputs, FitReport& report);

}  // namespace rankstream::fitting
