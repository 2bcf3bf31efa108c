#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/thread_pool.h"
#include "numerics/tensor/products.h"

namespace rankstream::tensor {

/// The entries of a sparse tensor, listed once for each axis by their index on it. So each row of a
/// factor reads a run of entries, and threads never write to the same row.
class Entries {
 public:
  using Fibre = std::function<void(std::span<const std::uint32_t>, std::span<const double>)>;

  /// Repeats add up, NaN is left out, and values are divided by `unit`.
  Entries(const SparseTensor& x, double unit);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t count() const { return lists_[0].values.size(); }
  [[nodiscard]] std::span<const double> values_at(std::size_t axis, std::size_t index) const;

  /// For each index on `axis`, the sum of its entries times the other factors' rows: the MTTKRP.
  [[nodiscard]] Matrix contract(std::size_t axis, const Factors& factors) const;
  /// As Gaps::row_gram, where only these entries are known.
  [[nodiscard]] Matrix row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                                std::span<const double> weights) const;
  /// The squared error of each slice. If the entries that are not listed count as `zeros`, their
  /// part is the model's norm less that of the listed ones, and errs upward by its rounding.
  [[nodiscard]] std::vector<double> slice_squares(const Factors& factors, bool zeros) const;
  /// Makes a term of the factors the sizes of one slice's entries, summed along each axis.
  void seed(std::size_t slice, Factors& factors, std::size_t term) const;
  /// Gives the indices and values of each fibre along `axis` that has any.
  void for_each_fibre(std::size_t axis, const Fibre& action) const;

 private:
  /// In the order of the indices on this axis, then on the next, and so on around.
  struct List {
    std::vector<std::size_t> starts = {};    ///< Of each index's run, and then the end.
    std::vector<std::uint32_t> others = {};  ///< Each entry's indices on the axes that follow.
    std::vector<double> values = {};
  };

  /// At an entry of the list for `axis`, the row of the factor that is `step` + 1 axes further on.
  [[nodiscard]] const double* row_at(std::size_t axis, std::size_t entry, std::size_t step,
                                     const Factors& factors) const;
  /// Multiplies `terms` by those rows, from `first_step` on.
  void multiply_rows(std::size_t axis, std::size_t entry, const Factors& factors,
                     std::span<double> terms, std::size_t first_step = 0) const;
  /// Shares the indices among the threads so that each gets about as many entries.
  void in_runs(std::size_t axis, std::size_t rank, const std::function<void(Range)>& task) const;

  Shape shape_;
  std::vector<List> lists_;
};

}  // namespace rankstream::tensor
