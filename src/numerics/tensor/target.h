#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "numerics/tensor/entries.h"
#include "numerics/tensor/gaps.h"

namespace rankstream::tensor {

/// A tensor to be fitted, dense or sparse, of which some entries may be unknown.
struct Target {
  /// Its unknown entries hold 0.
  explicit Target(TensorView tensor, Gaps unknown = {});
  /// The entries that are not listed are 0, or else unknown.
  Target(Entries entries, bool unlisted_unknown);

  /// Multiply-adds in one sweep.
  [[nodiscard]] double sweep_work(std::size_t rank) const;
  /// The same for the normal equations of the rows, for each squared term.
  [[nodiscard]] double gap_work() const;
  /// As Gaps::row_gram.
  [[nodiscard]] Matrix row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                                std::span<const double> weights, const Matrix& whole) const;
  /// The squared error of each slice, on the known entries. The last factor carries the weights.
  [[nodiscard]] std::vector<double> slice_errors(const Factors& factors) const;
  /// The indices along `axis` at which no entry is known.
  [[nodiscard]] std::vector<std::size_t> blind(std::size_t axis) const;

  TensorView x;  ///< Only a shape, if it is sparse.
  std::optional<Entries> sparse;
  Gaps gaps;                ///< Of a dense one.
  std::size_t missing = 0;  ///< Unknown entries, up to the largest size.
  double size = 1;          ///< All entries.
  double known = 0;
  std::vector<double> squares;  ///< Of each slice.
  double total = 0;
};

/// A caller's tensor as a target. It is copied if it has gaps, or if its squares could leave the
/// range of doubles.
class Prepared {
 public:
  explicit Prepared(const TensorView& x);
  Prepared(const SparseTensor& x, bool unlisted_unknown);

  [[nodiscard]] const Target& target() const { return target_; }
  /// What the target's values were divided by.
  [[nodiscard]] double unit() const { return unit_; }

 private:
  [[nodiscard]] Target dense_target(const TensorView& x);

  double unit_;
  std::vector<double> copy_;
  Target target_;
};

}  // namespace rankstream::tensor
