#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "export/onnx_graph.h"
#include "model/model.h"

/// A table's own columns as the inputs of an ONNX model.
namespace rankstream::exporting {

/// Declares an input for each of the spec's, of `type` or else of doubles where it needs them. Call
/// it first, so that they get the columns' names.
[[nodiscard]] std::vector<std::string> add_column_inputs(Graph& graph, const model::Model& model,
                                                         OnnxType type);

/// A matrix of `width` columns, with NaN for the cells beyond the spec's fences and for its codes
/// of missing values. Input i is its column `positions[i]`.
[[nodiscard]] std::string add_gaps(Graph& graph, const std::string& x, OnnxType type,
                                   std::size_t width, const spec::DataSpec& spec,
                                   const std::vector<std::size_t>& positions);

/// For a column of strings, each one's level in the code.
[[nodiscard]] std::string add_levels(Graph& graph, const std::string& column,
                                     const encode::CategoryCode& code, const spec::DataSpec& spec);

/// The indicators of those levels.
[[nodiscard]] std::string add_indicators(Graph& graph, const std::string& levels,
                                         const encode::CategoryCode& code, OnnxType type);

struct RichFeatures {
  std::function<std::string(const encode::Encoding&)> of;  ///< Adds those of an encoding.
  std::function<std::string(std::size_t)> is_gap;          ///< Of an input, as it was given.
  std::string exposure;                                    ///< Empty if there is none.
};

/// For an encoder that is not plain.
[[nodiscard]] RichFeatures add_rich_features(Graph& graph, const model::Model& ensemble,
                                             Inputs inputs);

/// As Imputer::fill, on a matrix of doubles that has `width` columns, with input i at
/// `positions[i]`.
[[nodiscard]] std::string add_imputed(Graph& graph, const std::string& cells, std::size_t width,
                                      const encode::Imputer& imputer,
                                      const std::vector<std::size_t>& positions);

}  // namespace rankstream::exporting
