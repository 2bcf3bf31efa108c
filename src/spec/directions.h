#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "spec/dataset.h"

/// Columns that an option gives a part in the model.
namespace rankstream::spec {

void require_no_target(const Dataset::Contents& data, std::size_t column, const Message& option);
void require_numeric_input(const Dataset::Contents& data, std::size_t column,
                           const Message& option);

/// Gives the spec, which has its target and any exposure, its monotone columns.
void settle_directions(const Dataset::Contents& data, const std::vector<std::string>& increasing,
                       const std::vector<std::string>& decreasing, DataSpec& spec);

}  // namespace rankstream::spec
