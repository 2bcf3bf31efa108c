#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/ensemble.h"
#include "model/network.h"
#include "rankstream/export.h"

namespace rankstream::exporting {

// A matrix, or C, takes one number for each feature, as it was before scaling, with NaN for a
// missing one. They give probabilities, or targets in their own units, in the network's precision.
// The `statement` of a bound goes into the file.

[[nodiscard]] std::string to_onnx(const Network::Contents& network, Inputs inputs,
                                  const std::string& statement);
[[nodiscard]] std::string to_onnx(const Ensemble::Contents& ensemble, Inputs inputs);

/// The layers alone, with the scaling worked into them. A classifier gives its logits.
[[nodiscard]] std::string to_plain_onnx(const Network::Contents& network,
                                        const std::string& statement);
/// As OMLT reads them: the domain, or else the inputs' ranges in training. Empty if neither is
/// known.
[[nodiscard]] std::string to_input_bounds(const Network::Contents& network);

/// The names of an export's inputs: its features, or the table's own columns made distinct.
[[nodiscard]] std::vector<std::string> input_names(const Network::Contents& network, Inputs inputs);
[[nodiscard]] std::vector<std::string> column_names(const features::Schema& schema);

/// Every name that the file defines starts with `prefix`, a C identifier.
[[nodiscard]] std::string to_c(const Network::Contents& network, std::string_view prefix,
                               const std::string& statement = {});

/// A model of very sparse rows holds only the columns that had entries. An export takes whole rows
/// all the same, unless they are wider than any dense table may be.
[[nodiscard]] Network as_exported(const Network& network);

/// Exports, and describes what was written: its inputs, outputs, bound and warnings.
[[nodiscard]] io::Json export_described(const Network& network, const std::filesystem::path& path,
                                        const ExportOptions& options);
[[nodiscard]] io::Json export_described(const Ensemble& ensemble, const std::filesystem::path& path,
                                        const ExportOptions& options);

}  // namespace rankstream::exporting
