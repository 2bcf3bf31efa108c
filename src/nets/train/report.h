#pragma once

#include "io/json.h"
#include "rankstream/train.h"

namespace rankstream::training {

[[nodiscard]] io::Json to_json(const TrainSettings& settings);

/// The part of a report that is saved with the network: the same for equal runs.
[[nodiscard]] io::Json lasting_report(const TrainReport& report);

/// That, with the scores, the warnings and the time.
[[nodiscard]] io::Json full_report(const TrainReport& report);

}  // namespace rankstream::training
