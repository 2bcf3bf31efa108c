#pragma once

#include <cstddef>
#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// Scores that are a fold's prior, plus each candidate's way from there times its weight.
struct Blend {
  std::vector<double> weights = {};  ///< None is negative. Those past the end are 0.
  double shift = 0;  ///< Added to every score, if the loss is not one whose mean error is 0.

  /// For classes, it is an inverse temperature.
  [[nodiscard]] double total() const;
  [[nodiscard]] double share(std::size_t candidate) const;
  /// Every process takes the first one's.
  void share_with(Communicator& processes);
};

/// Chooses blends by their loss on the held-out rows. A prior pulls the weights toward each other,
/// since a thousand rows cannot tell ten good candidates apart.
class Blender {
 public:
  /// `scores` has an entry for each candidate, which is null if it has none. They may change
  /// between calls.
  Blender(const FitData& data, std::vector<const FoldScores*> scores, ThreadPool& pool);

  /// The best blend of the `allowed` candidates, by Newton's method, from `start` if it is given.
  [[nodiscard]] Blend solve(std::vector<bool> allowed, Blend start = {},
                            std::size_t most_steps = 20);
  /// The same, without those that would add too little to be worth their size.
  [[nodiscard]] Blend choose(std::vector<bool> allowed);
  /// Under the link exp, for one target and no time order, shifts a blend so that the held-out
  /// answers have the total of the targets.
  void balance(Blend& blend, std::size_t left_out = absent) const;
  /// For each fold, about the blend that the other folds would choose. `blend` is that of all.
  [[nodiscard]] std::vector<Blend> without_each_fold(const Blend& blend);

  /// A blend's scores for the rows that a fold holds out.
  [[nodiscard]] std::vector<float> scores(const Blend& blend, std::size_t fold) const;
  [[nodiscard]] FoldScores scores(const Blend& blend) const;

 private:
  /// The first two derivatives of a loss by the weights, and then by the shift.
  struct Slopes {
    std::vector<double> gradient;
    std::vector<double> hessian;
    double squares = 0;  ///< For numbers: of the gradients, and the sum of the curvatures.
    double count = 0;
  };

  void lay_out(std::size_t fold, Range rows, View targets, std::span<FloatMatrix> ways) const;
  [[nodiscard]] Slopes slopes_of(const Blend& blend, std::size_t fold) const;
  void measure(const Blend& blend);
  [[nodiscard]] Slopes penalised(const Blend& blend, std::size_t left_out) const;
  [[nodiscard]] Blend step(const Blend& blend, const Slopes& slopes) const;

  const FitData& data_;
  std::vector<const FoldScores*> scores_;
  ThreadPool& pool_;
  bool shifts_;
  double doubt_ = 0;                  ///< The share of the labels that is taken as wrong.
  std::vector<std::size_t> members_;  ///< The candidates that the slopes are for.
  std::vector<Slopes> slopes_;        ///< For each fold.
};

}  // namespace rankstream::fitting
