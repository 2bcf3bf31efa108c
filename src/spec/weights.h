#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/dataset.h"

namespace rankstream::spec {

/// A weight for each class, or none if neither `balance` nor `by_label` asks for any.
[[nodiscard]] std::vector<double> weigh_classes(const Dataset::Contents& data, const RowList& rows,
                                                const Target& target, bool balance,
                                                const std::map<std::string, double>& by_label);

/// The targets of `rows`. A row's weight is its own times its class's or its exposure, with a mean
/// of 1 over all processes.
[[nodiscard]] objective::Targets weighted_targets(const TargetColumns& columns, const RowList& rows,
                                                  const Target& target,
                                                  const std::vector<double>& class_weights,
                                                  Communicator& processes);

}  // namespace rankstream::spec
