#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/matrix.h"
#include "nets/stream/context.h"

namespace rankstream::stream {

/// What a sample says about S, the mean of the first layer's gradient outside the basis.
struct RemainderEstimate {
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

/// A network whose first layer is W0 + V A.
struct StreamedNetwork {
  const model::Parameters& reduced;  ///< With A as its first layer.
  ConstView basis;
  ConstView fixed;               ///< W0, if there is one.
  backprop::Examples projected;  ///< What its steps run on.
  ConstView coarse_basis = {};   ///< If set, the rows were projected on this rounded basis.
};

/// Estimates the remainder from independent groups of rows. The spread among the groups gives both
/// the noise to allow for and the confidence bounds.
class RemainderCheck {
 public:
  /// Each `round` draws another sample.
  RemainderCheck(const TrainContext& context, const StreamedNetwork& network, std::size_t round);

  /// Widens the sample to `rows` rows, or to all there are.
  [[nodiscard]] RemainderEstimate sample(std::size_t rows);

  static constexpr std::size_t reference_batch = 200;

 private:
  struct Group {
    FloatMatrix outside;  ///< Sums over the group's rows.
    FloatMatrix inside;
    double squares = 0;  ///< Of the rows' whole gradients.
    double rows = 0;
  };

  /// For each group, of its mean's difference from the sample's: the inner product with the
  /// sample's mean, and the square.
  struct Spread {
    std::vector<double> along;
    std::vector<double> squares;
  };

  void add_rows(Rows rows, Group& group) const;
  void compare_groups(Range features, double rows, RemainderEstimate& estimate,
                      Spread& spread) const;
  [[nodiscard]] FloatMatrix mean_inside(double rows) const;
  [[nodiscard]] double batch_norm(ConstView inside, ConstView outside, double rows) const;
  [[nodiscard]] double squared_leak(ConstView inside) const;
  [[nodiscard]] RemainderEstimate judge() const;

  const TrainContext& context_;
  StreamedNetwork network_;
  std::vector<std::uint32_t> order_;
  std::size_t taken_ = 0;
  std::vector<Group> groups_;
};

/// `basis` with up to `count` more directions, those in which the remainder is strongest. With
/// `quiet_too`, half are those in which it stands out most from its own noise.
[[nodiscard]] FloatMatrix widen(ConstView basis, const RemainderEstimate& estimate,
                                std::size_t count, bool quiet_too);

}  // namespace rankstream::stream
