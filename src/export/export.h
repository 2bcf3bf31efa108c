#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "export/plain_layers.h"

namespace rankstream::exporting {

// A matrix takes one number for each feature, as it was before scaling, with NaN for a
// missing one. They give probabilities, or targets in their own units, in the network's precision.
// The `statement` of a bound goes into the file.

/// With a `coverage`, it has outputs for intervals or sets too.
[[nodiscard]] std::string to_onnx(const model::Model& model, Inputs inputs,
                                  std::optional<double> coverage, const std::string& statement);
[[nodiscard]] std::string to_plain_onnx(const model::Model& model, const PlainLayers& plain,
                                        const std::string& statement);
/// The inputs' ranges, as OMLT reads them.
[[nodiscard]] std::string to_input_bounds(const PlainLayers& plain);

/// The names of an export's inputs: its features, or the table's own columns made distinct.
[[nodiscard]] std::vector<std::string> input_names(const model::Model& network, Inputs inputs);
[[nodiscard]] std::vector<std::string> column_names(const spec::DataSpec& spec);

/// Every name that the file defines starts with `prefix`, a C identifier.
[[nodiscard]] std::string to_c(const model::Model& model, std::string_view prefix,
                               const std::string& statement);
[[nodiscard]] std::string ensemble_to_c(const model::Model& model, std::string_view prefix,
                                        const std::string& statement);

/// A model of very sparse rows holds only the columns that had entries. An export takes whole rows
/// all the same, unless they are wider than any dense table may be.
[[nodiscard]] model::Model as_exported(model::Model model);

/// Exports, and describes what was written: its `form`, inputs, outputs, bound and warnings.
[[nodiscard]] io::Json export_described(const model::Model& model,
                                        const std::filesystem::path& path,
                                        const ExportOptions& options);

}  // namespace rankstream::exporting
