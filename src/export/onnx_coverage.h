#pragma once

#include <string>
#include <vector>

#include "export/onnx_columns.h"

namespace rankstream::exporting {

/// As Coverage::apply and adjust, for the model's `answers`. Returns the names of the outputs:
/// `low` and `high`, or for classes `set`.
[[nodiscard]] std::vector<std::string> add_coverage(Graph& graph, const model::Model& model,
                                                    const RichFeatures& features,
                                                    const std::string& answers, double coverage);

}  // namespace rankstream::exporting
