#pragma once

#include <cstddef>
#include <optional>

#include "numerics/tensor/als.h"
#include "numerics/tensor/unfolding.h"
#include "rankstream/decompose.h"

namespace rankstream::tensor {

/// The rank at which every tensor of this shape has an exact model: a term for each longest fibre.
[[nodiscard]] std::size_t full_rank(const Shape& shape);

/// Fits one tensor at any rank. Most sweeps, and all restarts, run on its Tucker core.
class Fitter {
 public:
  /// The arguments must outlive it.
  Fitter(const Target& target, const Unfoldings& unfoldings, const DecomposeOptions& options,
         Monitor& monitor)
      : target_(target), unfoldings_(unfoldings), options_(options), monitor_(monitor) {}

  /// The least-squares fit, or one within the squared error `goal`. It starts from `near`, a fit of
  /// any rank, if that is given.
  [[nodiscard]] Fit fit(std::size_t rank, double goal = 0, const Fit* near = nullptr);
  /// Moves `start` toward the least worst slice, or to one within the squared error `goal`.
  [[nodiscard]] Fit level(Fit start, double goal = 0);

  [[nodiscard]] std::size_t sweeps() const { return sweeps_; }
  /// Whether the last fit had other starts, none of which filled the gaps alike.
  [[nodiscard]] bool is_in_doubt() const { return in_doubt_; }

 private:
  struct Start {
    std::size_t number;  ///< The first is not random, and follows `near` if that is given.
    const Fit* near;
    int patience;  ///< As for approach_gently.
  };

  [[nodiscard]] Fit from_start(const Target& core, std::size_t rank, Start start,
                               const Effort& effort) const;
  void compress(std::size_t rank);
  [[nodiscard]] Fit fit_on_core(std::size_t rank, double goal, const Fit* near);
  [[nodiscard]] Fit best_of_starts(const Target& core, std::size_t rank, double goal,
                                   const Fit* near);
  [[nodiscard]] Fit reseed(Fit fit, double goal);
  [[nodiscard]] Fit deflate(std::size_t rank, double goal, const Fit& near);
  [[nodiscard]] Effort effort(const Target& target, std::size_t rank, double goal) const;
  [[nodiscard]] Factors random_factors(const Shape& shape, std::size_t rank,
                                       std::size_t start) const;
  [[nodiscard]] Factors first_start(const Shape& shape, std::size_t rank, const Fit* near) const;

  const Target& target_;
  const Unfoldings& unfoldings_;
  const DecomposeOptions& options_;
  Monitor& monitor_;
  std::vector<Matrix> bases_;  ///< For each axis, rows that span the core; none if it is whole.
  Tensor core_;
  std::optional<Target> compressed_;
  std::size_t sweeps_ = 0;
  bool in_doubt_ = false;
};

}  // namespace rankstream::tensor
