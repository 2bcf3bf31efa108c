#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backprop/pass.h"
#include "core/matrix.h"
#include "train/job.h"
#include "train/state.h"

namespace rankstream::training {

/// What a sample says about S, the mean of the first layer's gradient outside the basis.
struct Finding {
  /// The norm of S over the root mean square norm of the gradient of a batch of 200 rows, with
  /// confidence bounds. All three agree once every row has been sampled.
  double error = 0;
  double lower = 0;
  double upper = 0;
  /// The like, with each feature measured against its own noise. It shows a signal in features too
  /// quiet to count in `error`, which Adam would still learn from.
  double drift = 0;
  FloatMatrix mean = {};         ///< The sample's S.
  std::vector<double> variance;  ///< For each feature, of one row's remainder, over all units.
};

/// Estimates the remainder from independent groups of rows. The spread among the groups gives both
/// the noise to allow for and the confidence bounds.
class RemainderCheck {
 public:
  /// `projected` are the examples that streamed steps run on.
  RemainderCheck(const Job& job, const State& state, const backprop::Examples& projected);

  /// Widens the sample to `rows` rows, or to all there are.
  [[nodiscard]] Finding sample(std::size_t rows);

  static constexpr std::size_t reference_batch = 200;

 private:
  struct Group {
    FloatMatrix outside;  ///< Sums over the group's rows.
    FloatMatrix inside;
    FloatMatrix fresh;
    double squares = 0;  ///< Of the rows' whole gradients.
    double rows = 0;
  };

  void add_rows(features::Rows rows, Group& group) const;
  [[nodiscard]] static FloatMatrix deviation(const Group& group, ConstView mean);
  [[nodiscard]] double batch_norm(ConstView mean, double rows) const;
  [[nodiscard]] Finding judge() const;

  const Job& job_;
  const State& state_;
  backprop::Examples projected_;
  std::vector<std::uint32_t> order_;
  std::size_t taken_ = 0;
  std::vector<Group> groups_;
};

}  // namespace rankstream::training
