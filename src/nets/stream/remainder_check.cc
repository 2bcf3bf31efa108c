#include "nets/stream/remainder_check.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "kernels/cells.h"
#include "linalg/subspace.h"
#include "nets/stream/basis.h"

namespace rankstream::stream {
namespace {

constexpr std::size_t group_count = 8;

// Student's t with 7 degrees of freedom, one-sided at 99%. That leaves 95% after the few looks
// that a check takes as it widens its sample.
constexpr double confidence = 3.0;

double ratio(double part, double whole) { return part > 0 ? std::sqrt(part / whole) : 0; }

// The jackknife's standard error for the mean of the inner products between different groups. With
// the groups' means written as mean + d_g, leaving out g changes that by a multiple of
// (n - 2) <mean, d_g> - |d_g|^2.
double jackknife_error(const std::vector<double>& along, const std::vector<double>& squares) {
  const auto n = static_cast<double>(along.size());
  std::vector<double> shifts(along.size());
  for (std::size_t g = 0; g < shifts.size(); ++g) {
    shifts[g] = 2 * ((n - 2) * along[g] - squares[g]) / ((n - 1) * (n - 2));
  }
  const double center = std::accumulate(shifts.begin(), shifts.end(), 0.0) / n;
  double spread = 0;
  for (const double shift : shifts) spread += (shift - center) * (shift - center);
  return std::sqrt(spread * (n - 1) / n);
}

}  // namespace

RemainderCheck::RemainderCheck(const TrainContext& context, const StreamedNetwork& network,
                               std::size_t round)
    : context_(context),
      network_(network),
      order_(Random(context.settings.seed, Stream::checks, round).permutation(context.total_rows)),
      groups_(std::min(group_count, context.total_rows)) {}

void RemainderCheck::add_rows(Rows rows, Group& group) const {
  const std::size_t units = network_.reduced.weights(0).columns;
  // The processes add their sums up, so only one of them may start from the old sum.
  bool add = !group.outside.empty() && context_.processes.is_root();
  if (!add) {
    group.outside = rows.count > 0 ? FloatMatrix::for_overwrite(context_.features(), units)
                                   : FloatMatrix(context_.features(), units);
    group.inside = FloatMatrix(network_.basis.columns, units);
  }
  backprop::Pass pass(network_.projected, network_.reduced, context_.activations(),
                      *context_.objective);
  pass.use(network_.reduced);
  const auto block = context_.source().open(pass.block_rows());
  block->multiply_in(sampling_precision(context_.settings));
  in_blocks(rows, pass.block_rows(), [&](Rows some) {
    const ConstView deltas = pass.first_deltas(some);
    block->load(some);
    block->multiply_transposed(deltas, group.outside, std::exchange(add, true));
    for (std::size_t i = 0; i < some.count; ++i) {
      group.squares +=
          double{kernels::squared_length(deltas.row(i), units)} * block->squared_length(i);
    }
  });
  blend(1, group.inside, 1, split_off(network_.basis, group.outside));
}

RemainderEstimate RemainderCheck::sample(std::size_t rows) {
  const auto added = std::span(order_).first(std::min(rows, context_.total_rows)).subspan(taken_);
  taken_ += added.size();
  context_.pool.run(groups_.size(), [&](std::size_t g) {
    const Range range = share(added.size(), groups_.size(), g);
    const std::vector<std::uint32_t> own =
        context_.data.own_among(added.subspan(range.first, range.count));
    add_rows({0, own.size(), own.data()}, groups_[g]);
    groups_[g].rows += static_cast<double>(range.count);
  });
  for (Group& group : groups_) {
    context_.processes.sum_matrices({&group.outside, 1});
    context_.processes.sum_matrices({&group.inside, 1});
  }
  RemainderEstimate estimate = judge();
  for (double* value : {&estimate.error, &estimate.lower, &estimate.upper, &estimate.drift})
    *value = context_.processes.from_root(*value);
  return estimate;
}

FloatMatrix RemainderCheck::mean_inside(double rows) const {
  FloatMatrix inside(groups_[0].inside.rows(), groups_[0].inside.columns());
  for (const Group& group : groups_) blend(1, inside, static_cast<float>(1 / rows), group.inside);
  return inside;
}

// A rounded basis leans a little, and so misses some of the gradient that lies inside the true one.
double RemainderCheck::squared_leak(ConstView inside) const {
  if (network_.coarse_basis.rows == 0) return 0;
  FloatMatrix lean(network_.coarse_basis);
  blend(1, lean, -1, network_.basis);
  FloatMatrix leak = FloatMatrix::for_overwrite(lean.rows(), inside.columns);
  kernels::multiply(lean, inside, leak, {}, StepPrecision::int16);
  return dot(leak, leak);
}

// The mean square of a batch's gradient is that of the mean plus the batch's noise. The sample's
// mean already holds the noise of `rows` rows.
double RemainderCheck::batch_norm(ConstView inside, ConstView outside, double rows) const {
  double squares = 0;
  for (const Group& group : groups_) squares += group.squares;
  const double signal = dot(inside, inside) + dot(outside, outside);
  const double noise = std::max(context_.processes.total(squares) / rows - signal, 0.0);
  return signal + noise * std::max(1.0 / reference_batch - 1 / rows, 0.0);
}

// Sets the mean and the variances of a few features, which stay in the cache meanwhile.
void RemainderCheck::compare_groups(Range features, double rows, RemainderEstimate& estimate,
                                    Spread& spread) const {
  const auto own = [&](auto view) { return view.row_range(features.first, features.count); };
  const View mean = own(estimate.mean.view());
  FloatMatrix data_mean(features.count, mean.columns);
  for (const Group& group : groups_)
    blend(1, data_mean, static_cast<float>(1 / rows), own(group.outside.view()));
  std::ranges::copy(data_mean.storage(), mean.data);
  // A given start has weights outside the basis, and their L2 term is left out of the steps too.
  if (context_.given_start)
    blend(1, mean, static_cast<float>(context_.settings.l2), own(network_.fixed));

  FloatMatrix difference = data_mean;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const Group& group = groups_[g];
    if (group.rows == 0) continue;
    copy(data_mean, difference);
    blend(-1, difference, static_cast<float>(1 / group.rows), own(group.outside.view()));
    spread.along[g] += dot(difference, mean);
    const double weight =
        group.rows / static_cast<double>(std::max<std::size_t>(groups_.size() - 1, 1));
    for (std::size_t i = 0; i < features.count; ++i) {
      const double square = kernels::squared_length(difference.view().row(i), mean.columns);
      estimate.variance[features.first + i] += weight * square;
      spread.squares[g] += square;
    }
  }
}

RemainderEstimate RemainderCheck::judge() const {
  double rows = 0;
  for (const Group& group : groups_) rows += group.rows;
  const std::size_t units = groups_[0].outside.columns();
  RemainderEstimate estimate{.mean = FloatMatrix::for_overwrite(context_.features(), units),
                             .variance = std::vector<double>(context_.features())};
  const std::vector<double> zeros(groups_.size());
  std::vector<Spread> spreads(context_.pool.parts(), {zeros, zeros});
  context_.pool.run(spreads.size(), [&](std::size_t part) {
    const Range own = share(context_.features(), spreads.size(), part);
    constexpr std::size_t cached_floats = 2048;
    in_blocks({own.first, own.count}, divide_up(cached_floats, units), [&](Rows some) {
      compare_groups({some.first, some.count}, rows, estimate, spreads[part]);
    });
  });
  auto [along, squares] = spreads[0];
  for (const Spread& spread : std::span(spreads).subspan(1)) {
    std::ranges::transform(along, spread.along, along.begin(), std::plus());
    std::ranges::transform(squares, spread.squares, squares.begin(), std::plus());
  }

  const double unsampled = 1 - rows / static_cast<double>(context_.total_rows);
  const double noise = std::accumulate(estimate.variance.begin(), estimate.variance.end(), 0.0);
  const FloatMatrix inside = mean_inside(rows);
  const double square =
      dot(estimate.mean, estimate.mean) - noise * unsampled / rows + squared_leak(inside);
  const double margin =
      unsampled > 0 ? confidence * std::sqrt(unsampled) * jackknife_error(along, squares) : 0;
  const double scale = batch_norm(inside, estimate.mean, rows);
  estimate.error = ratio(square, scale);
  estimate.lower = ratio(square - margin, scale);
  estimate.upper = ratio(std::max(square, 0.0) + margin, scale);

  // Without a signal, a feature's squared mean is its variance over the rows, on average. Features
  // that lie in the basis have only rounding errors outside it, and the floor silences them.
  const auto features = static_cast<double>(context_.features());
  const double floor = 1e-10 * scale * reference_batch / features;
  double excess = 0;
  for (std::size_t i = 0; i < estimate.variance.size(); ++i) {
    const double signal =
        kernels::squared_length(estimate.mean.view().row(i), estimate.mean.columns());
    excess += (signal - estimate.variance[i] / rows) / (estimate.variance[i] + floor);
    estimate.variance[i] += floor;
  }
  estimate.drift = floor > 0 ? ratio(excess * reference_batch, features) : 0;
  return estimate;
}

FloatMatrix widen(ConstView basis, const RemainderEstimate& estimate, std::size_t count,
                  bool quiet_too) {
  const std::size_t units = estimate.mean.columns();
  FloatMatrix wider(basis);
  if (quiet_too) {
    FloatMatrix scores = estimate.mean;
    for (std::size_t i = 0; i < scores.rows(); ++i) {
      const View row = scores.view().row_range(i, 1);
      blend(static_cast<float>(1 / std::sqrt(estimate.variance[i])), row, 0, row);
    }
    const std::size_t quiet = std::min(count / 2, units);
    wider = linalg::extend_basis(wider, linalg::leading_directions(scores, quiet).vectors);
    count -= quiet;
  }
  FloatMatrix rest = estimate.mean;
  split_off(wider, rest);
  return linalg::extend_basis(wider,
                              linalg::leading_directions(rest, std::min(count, units)).vectors);
}

}  // namespace rankstream::stream
