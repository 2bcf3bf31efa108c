#pragma once

#include "export/onnx_graph.h"

/// A table's own columns as the inputs of an ONNX model.
namespace rankstream::exporting {

/// Declares an input for each of the schema's. Call it first, so that they get the columns' names.
[[nodiscard]] std::vector<std::string> add_column_inputs(Graph& graph,
                                                         const features::Schema& schema);

/// A matrix of `width` columns, with NaN for the cells beyond the fences, whose columns are its
/// own.
[[nodiscard]] std::string add_fences(Graph& graph, const std::string& x, std::size_t width,
                                     const std::vector<table::Fence>& fences);

/// For a column of strings, each one's position among the levels. After those come the positions of
/// any other text, and of a gap.
[[nodiscard]] std::string add_levels(Graph& graph, const std::string& column,
                                     const features::Categories& categories,
                                     const Dialect& spelling);

/// `width` indicators, of which the one at each of `positions` is set, if there is one.
[[nodiscard]] std::string add_indicators(Graph& graph, const std::string& positions,
                                         std::size_t width, OnnxType type);

}  // namespace rankstream::exporting
