#pragma once

#include <functional>
#include <string>
#include <vector>

#include "export/onnx_graph.h"
#include "model/trees.h"

namespace rankstream::exporting {

/// A matrix of floats with a column for each code of the binning: its value, or its bin if that is
/// looked up. `number_of` gives a number's column of doubles, and `levels` has each category's.
[[nodiscard]] std::string add_binned(
    Graph& graph, const encode::Binning& binning,
    const std::function<std::string(const encode::BinCode&)>& number_of,
    const std::vector<std::string>& levels);

/// From that matrix to so many scores.
[[nodiscard]] std::string add_trees(Graph& graph, const std::string& x, const model::TreeSum& sum,
                                    const encode::Binning& binning, std::size_t outputs);

}  // namespace rankstream::exporting
