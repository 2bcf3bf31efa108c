#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "rankstream/ensemble.h"
#include "rankstream/network.h"

namespace rankstream {

/// The arithmetic of a C look-up function.
enum class Lookup { float32, fixed16 };

/// What a look-up function does beyond the ends of its domain.
enum class Outside { clamp, extend };

/// How an ONNX model takes its rows.
enum class Inputs {
  matrix,   ///< As one matrix of numbers. A network's text columns go in as indicators.
  columns,  ///< Each column under its name, as rows x 1: floats, or strings for categories.
  /// As a matrix without gaps. The graph has only layers, as optimisers such as OMLT need, and the
  /// inputs' ranges go into a second file, named as the first plus .bounds.json.
  plain,
};

struct ExportOptions {
  std::optional<Lookup> lookup = {};    ///< Write a table of pieces, not the layers.
  std::optional<Outside> outside = {};  ///< Unset, it clamps.
  /// Unset: plain for an approximation, a matrix for another network of numbers, and else columns.
  std::optional<Inputs> inputs = {};
  /// Gives an ONNX model outputs for the intervals, or sets of classes, of this coverage.
  std::optional<double> interval = {};
};

struct ExportReport {
  /// For an approximation: the bound from its report, with what the export's own arithmetic adds.
  /// For a compressed model, its bound. Unset for others, or where a relative bound cannot absorb
  /// that.
  std::optional<double> error = {};
  double added_error = 0;      ///< The most by which the export differs from the exact network.
  std::string statement = {};  ///< The same in words, as the file has it.
  std::optional<std::filesystem::path> bounds = {};  ///< The second file of a plain ONNX model.
};

/// Writes `network`, with its numeric preprocessing, in the format that the extension names: .onnx,
/// or .c for one self-contained C99 file. A piecewise-linear approximation in one variable can also
/// be .csv, for its breakpoints, or .lp, for a MILP model.
ExportReport export_network(const Network& network, const std::filesystem::path& path,
                            const ExportOptions& options = {});

/// Writes `ensemble`, with its encodings, as .c or .onnx. ONNX cannot read free text.
ExportReport export_ensemble(const Ensemble& ensemble, const std::filesystem::path& path,
                             const ExportOptions& options = {});

}  // namespace rankstream
