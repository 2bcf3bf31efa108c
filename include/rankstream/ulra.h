#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/domain.h"
#include "rankstream/operator.h"
#include "rankstream/train.h"

namespace rankstream {

enum class Verdict { streamable, non_streamable, too_small };

/// The three classes of problem, as far as samples of one operator can tell them apart.
enum class Tier {
  streamable,     ///< No pair of points broke averagedness, and the residuals have a low rank.
  learnable,      ///< No pair broke it, but they do not.
  non_learnable,  ///< A pair broke it. Iterating may still work, but the theory does not cover it.
};

struct UlraOptions {
  std::optional<double> tolerance = {};  ///< The relative error at which to give the rank.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

/// The test for a uniform low-rank approximation of m x n residuals.
struct UlraReport {
  std::optional<double> tolerance = {};
  double error = 0;  ///< At `rank`.
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;

  Verdict verdict = Verdict::too_small;
  std::optional<double> score = {};  ///< 1 - the error at `paying_rank`; streamable from 0.8.
  std::size_t paying_rank = 0;       ///< The largest K with 4 K (m + n) <= m n.
  /// The least that meets the tolerance. Without one: where the errors drop sharply, or else the
  /// least with an error of 0.2.
  std::size_t rank = 0;
  double saving = 0;  ///< m n / (rank (m + n)).
  /// For K = 1, 2, ...: the largest relative error of a best rank-K approximation of one residual.
  std::vector<double> errors = {};
  /// The same, with one basis of rows or of columns for all residuals; and the rank at which it
  /// does about as well.
  std::vector<double> shared_errors = {};
  std::size_t shared_rank = 0;

  std::vector<double> spectrum = {};  ///< The mean of the residuals' singular values, at unit norm.
  std::optional<double> decay_exponent = {};  ///< p in a fit of k^-p to it.
  double effective_rank = 0;        ///< The exponential of the singular values' entropy; the mean.
  double stack_effective_rank = 0;  ///< The same for the matrix with a residual in each column.

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t samples = 0;        ///< Zero residuals are left out.
  std::optional<Tier> tier = {};  ///< Unset if the points are not known.
  std::string tier_reason = {};
  /// For a data set: the rank at which `train` ended, and its saving in operations on a step.
  std::optional<std::size_t> train_rank = {};
  std::optional<double> train_saving = {};
  double seconds = 0;
};

/// For a stack of residuals or gradients, m x n x N. `points`, of that shape too, are where they
/// were taken.
[[nodiscard]] UlraReport ulra(const TensorView& residuals, const UlraOptions& options = {},
                              const std::optional<TensorView>& points = {});

/// For an operator's residuals, less its decay, at up to 64 points of the domain.
[[nodiscard]] UlraReport ulra(const Operator& op, const Domain& domain,
                              const UlraOptions& options = {});

/// For a network's gradients, less the L2 term, at twelve moments of a training run.
[[nodiscard]] UlraReport ulra(const Dataset& data, const TrainOptions& training = {},
                              const UlraOptions& options = {});

}  // namespace rankstream
