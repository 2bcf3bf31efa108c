#include "train/remainder_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "kernels/cells.h"
#include "train/basis.h"

namespace rankstream::training {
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

RemainderCheck::RemainderCheck(const Job& job, const State& state,
                               const backprop::Examples& projected)
    : job_(job),
      state_(state),
      projected_(projected),
      order_(Random(job.settings.seed, Stream::checks, state.counters.checks)
                 .permutation(job.total_rows)),
      groups_(std::min(group_count, job.total_rows)) {}

void RemainderCheck::add_rows(features::Rows rows, Group& group) const {
  const std::size_t units = state_.reduced.weights(0).columns;
  group.fresh = FloatMatrix(job_.features(), units);
  backprop::Pass pass(projected_, state_.reduced, job_.activations());
  pass.use(state_.reduced);
  const auto block = job_.source().open(pass.block_rows());
  features::in_blocks(rows, pass.block_rows(), [&](features::Rows some) {
    const ConstView deltas = pass.first_deltas(some);
    block->load(some);
    block->multiply_transposed(deltas, group.fresh, true);
    for (std::size_t i = 0; i < some.count; ++i) {
      group.squares +=
          double{kernels::squared_length(deltas.row(i), units)} * block->squared_length(i);
    }
  });
}

Finding RemainderCheck::sample(std::size_t rows) {
  const auto added = std::span(order_).first(std::min(rows, job_.total_rows)).subspan(taken_);
  taken_ += added.size();
  job_.pool.run(groups_.size(), [&](std::size_t g) {
    const Range range = share(added.size(), groups_.size(), g);
    const std::vector<std::uint32_t> own = job_.own_among(added.subspan(range.first, range.count));
    add_rows({0, own.size(), own.data()}, groups_[g]);
    groups_[g].rows += static_cast<double>(range.count);
  });
  for (Group& group : groups_) job_.processes.sum_matrices({&group.fresh, 1});
  job_.pool.run(groups_.size(), [&](std::size_t g) {
    Group& group = groups_[g];
    FloatMatrix inside = split_off(state_.basis, group.fresh);
    if (!group.inside.empty()) {
      blend(1, inside, 1, group.inside);
      blend(1, group.fresh, 1, group.outside);
    }
    group.inside = std::move(inside);
    group.outside = std::move(group.fresh);
  });
  Finding finding = judge();
  for (double* value : {&finding.error, &finding.lower, &finding.upper, &finding.drift})
    *value = job_.processes.from_root(*value);
  return finding;
}

FloatMatrix RemainderCheck::deviation(const Group& group, ConstView mean) {
  FloatMatrix difference(mean);
  blend(group.rows > 0 ? -1 : 0, difference, static_cast<float>(1 / std::max(group.rows, 1.0)),
        group.outside);
  return difference;
}

// The mean square of a batch's gradient is that of the mean plus the batch's noise. The sample's
// mean already holds the noise of `rows` rows.
double RemainderCheck::batch_norm(ConstView mean, double rows) const {
  FloatMatrix inside(groups_[0].inside.rows(), groups_[0].inside.columns());
  double squares = 0;
  for (const Group& group : groups_) {
    blend(1, inside, static_cast<float>(1 / rows), group.inside);
    squares += group.squares;
  }
  const double signal = dot(inside, inside) + dot(mean, mean);
  const double noise = std::max(job_.processes.total(squares) / rows - signal, 0.0);
  return signal + noise * std::max(1.0 / reference_batch - 1 / rows, 0.0);
}

Finding RemainderCheck::judge() const {
  double rows = 0;
  for (const Group& group : groups_) rows += group.rows;
  Finding finding{.mean = FloatMatrix(job_.features(), groups_[0].outside.columns()),
                  .variance = std::vector<double>(job_.features())};
  for (const Group& group : groups_) {
    blend(1, finding.mean, static_cast<float>(1 / rows), group.outside);
  }
  const FloatMatrix data_mean = finding.mean;
  // A given start has weights outside the basis, and their L2 term is left out of the steps too.
  if (job_.given_start) {
    blend(1, finding.mean, static_cast<float>(job_.settings.l2), state_.dense.weights(0));
  }

  const std::size_t count = groups_.size();
  std::vector<double> along(count);
  std::vector<std::vector<double>> by_feature(count, finding.variance);
  job_.pool.run(count, [&](std::size_t g) {
    const FloatMatrix difference = deviation(groups_[g], data_mean);
    along[g] = dot(difference, finding.mean);
    for (std::size_t i = 0; i < difference.rows(); ++i) {
      by_feature[g][i] = kernels::squared_length(difference.view().row(i), difference.columns());
    }
  });
  std::vector<double> squares(count);
  for (std::size_t g = 0; g < count; ++g) {
    const double weight =
        groups_[g].rows / static_cast<double>(std::max<std::size_t>(count - 1, 1));
    for (std::size_t i = 0; i < finding.variance.size(); ++i) {
      finding.variance[i] += weight * by_feature[g][i];
      squares[g] += by_feature[g][i];
    }
  }

  const double unsampled = 1 - rows / static_cast<double>(job_.total_rows);
  const double noise = std::accumulate(finding.variance.begin(), finding.variance.end(), 0.0);
  const double estimate = dot(finding.mean, finding.mean) - noise * unsampled / rows;
  const double margin =
      unsampled > 0 ? confidence * std::sqrt(unsampled) * jackknife_error(along, squares) : 0;
  const double scale = batch_norm(finding.mean, rows);
  finding.error = ratio(estimate, scale);
  finding.lower = ratio(estimate - margin, scale);
  finding.upper = ratio(std::max(estimate, 0.0) + margin, scale);

  // Without a signal, a feature's squared mean is its variance over the rows, on average. Features
  // that lie in the basis have only rounding errors outside it, and the floor silences them.
  const auto features = static_cast<double>(job_.features());
  const double floor = 1e-10 * scale * reference_batch / features;
  double excess = 0;
  for (std::size_t i = 0; i < finding.variance.size(); ++i) {
    const double signal =
        kernels::squared_length(finding.mean.view().row(i), finding.mean.columns());
    excess += (signal - finding.variance[i] / rows) / (finding.variance[i] + floor);
    finding.variance[i] += floor;
  }
  finding.drift = floor > 0 ? ratio(excess * reference_batch, features) : 0;
  return finding;
}

}  // namespace rankstream::training
