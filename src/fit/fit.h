#pragma once

#include "core/communicator.h"
#include "io/json.h"
#include "rankstream/fit.h"

namespace rankstream::fitting {

/// rankstream::fit for one of several processes, which all have the whole data and the same
/// options.
[[nodiscard]] FitReport fit(const Dataset& data, const FitOptions& options,
                            Communicator& processes);

/// What is saved with the ensemble: all that equal runs have in common.
[[nodiscard]] io::Json lasting_report(const FitReport& report);
/// That, with the test score, the time, the warnings, and some held-out rows.
[[nodiscard]] io::Json full_report(const FitReport& report);

}  // namespace rankstream::fitting
