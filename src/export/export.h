#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/network.h"

namespace rankstream::exporting {

// Both forms take one number for each feature, as it was before scaling, with NaN for a missing
// one. They give probabilities, or targets in their own units, in the network's precision. The
// `statement` of a bound goes into the file.

[[nodiscard]] std::string to_onnx(const Network::Contents& network,
                                  const std::string& statement = {});

/// Every name that the file defines starts with `prefix`, a C identifier.
[[nodiscard]] std::string to_c(const Network::Contents& network, std::string_view prefix,
                               const std::string& statement = {});

/// A model of very sparse rows holds only the columns that had entries. An export takes whole rows
/// all the same, unless they are wider than any dense table may be.
[[nodiscard]] Network as_exported(const Network& network);

/// What an export to `path` will not do well.
[[nodiscard]] std::vector<std::string> export_warnings(const Network::Contents& network,
                                                       const std::filesystem::path& path);

}  // namespace rankstream::exporting
