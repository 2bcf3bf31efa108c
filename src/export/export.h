#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"

namespace rankstream::exporting {

// A matrix, or C, takes one number for each feature, as it was before scaling, with NaN for a
// missing one. They give probabilities, or targets in their own units, in the network's precision.
// The `statement` of a bound goes into the file.

[[nodiscard]] std::string to_onnx(const model::Model& model, Inputs inputs,
                                  const std::string& statement = {});
/// The layers alone, with the scaling worked into them. A classifier gives its logits.
[[nodiscard]] std::string to_plain_onnx(const model::Model& network, const std::string& statement);
/// As OMLT reads them: the domain, or else the inputs' ranges in training. Empty if neither is
/// known.
[[nodiscard]] std::string to_input_bounds(const model::Model& network);

/// The names of an export's inputs: its features, or the table's own columns made distinct.
[[nodiscard]] std::vector<std::string> input_names(const model::Model& network, Inputs inputs);
[[nodiscard]] std::vector<std::string> column_names(const spec::DataSpec& spec);

/// Every name that the file defines starts with `prefix`, a C identifier.
[[nodiscard]] std::string to_c(const model::Model& network, std::string_view prefix,
                               const std::string& statement = {});

/// A model of very sparse rows holds only the columns that had entries. An export takes whole rows
/// all the same, unless they are wider than any dense table may be.
[[nodiscard]] model::Model as_exported(model::Model model);

/// Exports, and describes what was written: its `form`, inputs, outputs, bound and warnings.
[[nodiscard]] io::Json export_described(const model::Model& model,
                                        const std::filesystem::path& path,
                                        const ExportOptions& options);

}  // namespace rankstream::exporting
