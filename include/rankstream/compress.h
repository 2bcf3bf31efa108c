#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/ensemble.h"
#include "rankstream/fit.h"
#include "rankstream/result.h"

namespace rankstream {

/// A row's deviation is the largest difference between the two models' outputs for it, in the
/// target's units or in probability.
struct CompressOptions {
  std::optional<double> tolerance = {};  ///< Asks for the smallest network within this deviation.
  double coverage = 0.95;                ///< The share of new rows that the bound is for.
  /// A limit on the saved file. Without a tolerance, it asks for the nearest network that fits.
  std::optional<std::size_t> max_bytes = {};
  Effort effort = Effort::normal;
  std::optional<Dataset> test = {};  ///< Rows on which both are scored, if they have targets.

  std::uint64_t seed = 0;
  std::size_t threads = 0;  ///< 0 is all cores. Equal seeds give equal bytes on any number.
  ProgressCallback on_progress = {};
  std::function<void(const std::string&)> on_warning = {};
};

/// A network that was tried, and its deviation on the real rows that chose among them.
struct SizeTried {
  std::size_t bytes = 0;
  std::vector<std::size_t> hidden = {};
  double deviation = 0;  ///< The one that `coverage` of those rows are within.
  double rms = 0;
  bool chosen = false;
};

/// A row on which the models differ, at the output where they differ most.
struct DifferingRow {
  std::size_t row = 0;     ///< In the data, from 0.
  std::string place = {};  ///< Such as "line 4".
  std::string output = {};
  double original = 0;
  double compressed = 0;
  std::vector<std::string> cells = {};  ///< In CompressReport::shown_columns.
};

/// Both models on rows of the user's.
struct Comparison {
  std::optional<Score> compressed = {};
  std::optional<Score> original = {};
  double coverage = 0;  ///< The share of the rows whose deviation is within the bound.
};

struct CompressReport {
  Ensemble model;  ///< It has one member.
  std::optional<double> tolerance = {};
  /// With this confidence, `coverage` of the rows that are drawn like the data's deviate by at most
  /// so much. It is measured on `bound_rows` real rows that nothing else used.
  double error = 0;
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;
  double coverage = 0;
  double confidence = 0;

  std::size_t bytes = 0;  ///< Of the saved file.
  std::optional<std::size_t> original_bytes = {};
  std::vector<std::size_t> hidden = {};
  std::size_t bits = 0;  ///< Of a weight.
  std::size_t rows = 0;  ///< Of the data.
  std::size_t bound_rows = 0;
  std::size_t made_rows =
      0;           ///< That were put together from the others, for the original to answer.
  double rms = 0;  ///< Of the deviations on the rows of the bound.
  std::optional<double> agreement = {};  ///< The share of those that get the same class.

  // These are not saved with the model.
  std::vector<SizeTried> sizes = {};  ///< The smallest first.
  std::vector<DifferingRow> worst = {};
  std::vector<std::string> shown_columns = {};
  std::optional<Comparison> test = {};
  double seconds = 0;
  std::vector<std::string> warnings = {};
};

/// Trains one small network to answer as `model` does on rows like those of `data`, which need no
/// targets. With neither a tolerance nor a limit, its size is the one past which doubling gains
/// little. Throws InputError if the rows are too few for the bound.
[[nodiscard]] CompressReport compress(const Ensemble& model, const Dataset& data,
                                      const CompressOptions& options = {});
[[nodiscard]] CompressReport compress(const Network& model, const Dataset& data,
                                      const CompressOptions& options = {});

}  // namespace rankstream
