#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/result.h"
#include "rankstream/tensor.h"

namespace rankstream {

/// The sum over k of weights[k] times the outer product of column k of every factor.
struct CpModel {
  std::vector<double> weights = {};  ///< Not negative, largest first.
  std::vector<Matrix> factors = {};  ///< One for each axis: its length x the rank. Unit columns.

  [[nodiscard]] static CpModel load(const std::filesystem::path& path);
  [[nodiscard]] std::size_t rank() const { return weights.size(); }
  [[nodiscard]] Tensor full() const;
};

enum class Objective { total, worst_slice };

/// Give one of `rank`, `tolerance` and `slice_tolerance`. Slices lie along the last axis.
struct DecomposeOptions {
  std::optional<std::size_t> rank = {};
  std::optional<double> tolerance = {};        ///< On ||X - model|| / ||X||.
  std::optional<double> slice_tolerance = {};  ///< On every slice's ||X_i - model_i||.
  Objective objective = Objective::total;      ///< What a fixed rank minimises.
  std::size_t max_rank = 512;                  ///< Where the search for a tolerance gives up.
  bool missing = false;                        ///< NaN entries are unknown, not errors.

  /// Random starts besides the first. Unset, up to 7: as many as are cheap.
  std::optional<std::size_t> restarts = {};
  /// A fit ends when a sweep lowers its squared error by less than this share. Unset, it runs from
  /// 1e-6 for small tensors to 1e-4 for large ones.
  std::optional<double> convergence = {};
  std::size_t max_iterations = 5000;  ///< Sweeps in one fit.

  std::uint64_t seed = 0;
  std::size_t threads = 0;  ///< 0 is all cores. Equal seeds and threads give equal bytes.
  ProgressCallback on_progress = {};
};

/// Errors are measured on `model` at every known entry, whatever `stop` says.
struct DecomposeReport {
  CpModel model = {};
  Stop stop = Stop::converged;  ///< `stalled` if terms diverge where entries are unknown.
  std::optional<double> tolerance = {};
  double error = 0;  ///< `worst_slice_error` under a slice tolerance, else `relative_error`.
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;

  double relative_error = 0;
  double worst_slice_error = 0;
  std::vector<double> slice_errors = {};
  /// No model of a lower rank meets the tolerance or, without one, fits as well as this one.
  std::size_t rank_lower_bound = 0;
  std::size_t missing = 0;  ///< Entries that were unknown.
  std::vector<std::string> warnings = {};
  std::size_t iterations = 0;  ///< Sweeps in all.
  double seconds = 0;

  [[nodiscard]] double fit() const { return 1 - relative_error; }
  /// Writes the model and this report as a safetensors file.
  void save(const std::filesystem::path& path) const;
};

/// A CP decomposition of a tensor with three or more axes.
[[nodiscard]] DecomposeReport decompose(const TensorView& tensor, const DecomposeOptions& options);
/// The same from a list of entries. The others are 0, or with `missing` unknown. Time and memory
/// grow with the entries and the axes' lengths, and not with the product of those.
[[nodiscard]] DecomposeReport decompose(const SparseTensor& tensor,
                                        const DecomposeOptions& options);

}  // namespace rankstream
