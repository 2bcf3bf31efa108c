// A row's *errors* are 32 random mixes of its loss's derivatives: half of those by the outputs, and
// half of those by the first layer's sums, which also show a dependence whose sign varies with the
// directions inside the basis. Two kinds of probe try to predict them from the rest of the row.
//
// An *even* probe is |x p|. Sixteen of them climb their covariance with the errors, a batch at a
// time: a power iteration that needs about ten rows a feature, in any rotation. A *linear* probe is
// x p, with p a Newton step on one of the errors, column by column, so rare columns count in full.
// Their noise can drown a faint pattern over many common columns, so some *plain* linear probes
// take the gradient as it is.

#include "nets/stream/gain_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "nets/stream/basis.h"
#include "rankstream/ulra.h"

namespace rankstream::stream {
namespace {

constexpr std::size_t even_probes = vector_floats;
constexpr std::size_t mixes = vector_floats;
constexpr std::size_t error_count = 2 * mixes;
constexpr std::size_t probe_count = even_probes + error_count;  // Those with a gradient.
constexpr std::size_t judged_count = probe_count + mixes;       // With the plain ones.
constexpr std::size_t search_batch = 384;

// In standard errors. By chance, one of the probes passes the first in one search of some 5,000,
// and the second in one of ten.
constexpr double clear_score = 4.5;
constexpr double suggestive_score = 2.8;

std::vector<float> column_lengths(ConstView m) {
  std::vector<float> lengths(m.columns);
  for (std::size_t i = 0; i < m.rows; ++i) {
    for (std::size_t j = 0; j < m.columns; ++j) lengths[j] += m(i, j) * m(i, j);
  }
  for (float& length : lengths) length = std::sqrt(length);
  return lengths;
}

void normalize_columns(View m) {
  std::vector<float> factors = column_lengths(m);
  for (float& factor : factors) factor = factor > 1e-30F ? 1 / factor : 0;
  for (std::size_t i = 0; i < m.rows; ++i) {
    for (std::size_t j = 0; j < m.columns; ++j) m(i, j) *= factors[j];
  }
}

FloatMatrix random_matrix(std::size_t rows, std::size_t columns, Random& random) {
  FloatMatrix m(rows, columns);
  for (std::size_t i = 0; i < rows; ++i)
    std::generate_n(m.view().row(i), columns, [&] { return random.symmetric(); });
  return m;
}

// Summed over the outputs.
double target_variance(const TrainContext& context) {
  const ConstView targets = context.data.targets->values;
  std::vector<double> sums(3 * targets.columns);
  for (std::size_t i = 0; i < targets.rows; ++i) {
    for (std::size_t j = 0; j < targets.columns; ++j) {
      if (std::isnan(targets(i, j))) continue;
      sums[3 * j] += targets(i, j);
      sums[3 * j + 1] += double{targets(i, j)} * targets(i, j);
      ++sums[3 * j + 2];
    }
  }
  context.processes.sum(sums);
  const auto rows = static_cast<double>(context.total_rows);
  double variance = 0;
  for (std::size_t j = 0; j < sums.size(); j += 3)
    variance += (sums[j + 1] - sums[j] * sums[j] / std::max(sums[j + 2], 1.0)) / rows;
  return variance;
}

// Sums over the judging rows of an error w and a probe's value f.
struct Agreement {
  double w = 0;
  double f = 0;
  double ww = 0;
  double ff = 0;
  double wf = 0;
  double wwf = 0;
  double wwff = 0;
};

class GainSearch {
 public:
  GainSearch(const TrainContext& context, const StreamedNetwork& network, std::size_t round)
      : context_(context),
        network_(network),
        random_(context.settings.seed, Stream::gains, round),
        output_mix_(random_matrix(network.reduced.layers.back().columns(), mixes, random_)),
        unit_mix_(random_matrix(network.reduced.layers[0].columns(), mixes, random_)),
        order_(random_.permutation(context.total_rows)),
        probes_(context.features(), judged_count) {
    const std::size_t parts = context.pool.parts_for(
        search_batch * search_cost(context, network.basis.columns), search_batch / 48);
    for (std::size_t i = 0; i < parts; ++i) workers_.push_back(std::make_unique<Worker>(*this));
    begin();
  }

  // Long steps leave the plateau around a random start, and short ones then settle.
  void climb(std::size_t batches) {
    for (std::size_t batch = 0; batch < batches; ++batch) {
      const double done = static_cast<double>(batch) / static_cast<double>(batches);
      climb_once(static_cast<float>(std::min(0.6, 0.15 + 1.5 * (1 - done))));
    }
  }

  struct Verdict {
    double least = 0;  // Bounds on the share. The best of many probes has had some luck.
    double most = 0;
    std::vector<std::size_t> clear = {};
    std::vector<double> sizes = {};  // Of their coordinates.
  };

  Verdict judge(std::size_t count);

  [[nodiscard]] FloatMatrix directions(const Verdict& verdict) const {
    FloatMatrix found(probes_.rows(), verdict.clear.size());
    for (std::size_t k = 0; k < verdict.clear.size(); ++k) {
      blend(0, found.view().column_range(k, 1), static_cast<float>(1 / verdict.sizes[k]),
            probes_.view().column_range(verdict.clear[k], 1));
    }
    return found;
  }

 private:
  // One thread's buffers and sums.
  struct Worker {
    explicit Worker(const GainSearch& search)
        : pass(search.network_.projected, search.network_.reduced, search.context_.activations(),
               *search.context_.objective),
          block(search.context_.source().open(pass.block_rows())),
          weights(pass.block_rows(), probe_count),
          values(pass.block_rows(), judged_count),
          gradients(search.probes_.rows(), probe_count),
          squares(1, search.probes_.rows()) {
      pass.use(search.network_.reduced);
    }

    backprop::Pass pass;
    std::unique_ptr<encode::RowBlock> block;
    FloatMatrix weights;  // For each row and probe, the error that it predicts.
    FloatMatrix values;
    FloatMatrix gradients;  // The even probes' for the batch, and the linear ones' for all rows.
    FloatMatrix squares;
    FloatMatrix moments{error_count + 1, even_probes + 1};  // [errors, 1]' [even values, 1].
    std::array<Agreement, judged_count> agreements{};
    std::array<double, 4> totals{};
  };

  // The first rows of the order are kept for judging. The others are gone through in turn.
  [[nodiscard]] std::size_t judges() const { return divide_up(order_.size(), 3); }

  std::vector<std::uint32_t> next_batch() {
    const std::size_t others = order_.size() - judges();
    std::vector<std::uint32_t> rows(std::min(search_batch, others));
    for (std::uint32_t& row : rows) row = order_[judges() + searched_++ % others];
    return rows;
  }

  // Calls `action` with each block loaded, and its errors in the last columns of `weights`.
  template <class Action>
  void visit(std::span<const std::uint32_t> listed, const Action& action) {
    const std::vector<std::uint32_t> own = context_.data.own_among(listed);
    context_.pool.run(workers_.size(), [&](std::size_t part) {
      Worker& worker = *workers_[part];
      const Range range = share(own.size(), workers_.size(), part);
      in_blocks({range.first, range.count, own.data()}, worker.pass.block_rows(), [&](Rows rows) {
        const View weights = worker.weights.view().row_range(0, rows.count);
        kernels::multiply(worker.pass.first_deltas(rows), unit_mix_,
                          weights.column_range(even_probes + mixes, mixes),
                          {.bias = &centre_(0, mixes)});
        kernels::multiply(worker.pass.last_deltas(rows), output_mix_,
                          weights.column_range(even_probes, mixes), {.bias = &centre_(0, 0)});
        worker.block->load(rows);
        action(worker, rows, weights, worker.values.view().row_range(0, rows.count));
      });
    });
  }

  // The sum of a part of every worker's matrix, over all processes.
  template <class Part>
  FloatMatrix total(const Part& part_of) {
    FloatMatrix sum(part_of(*workers_[0]));
    for (std::size_t i = 1; i < workers_.size(); ++i) blend(1, sum, 1, part_of(*workers_[i]));
    context_.processes.sum_matrices({&sum, 1});
    return sum;
  }

  double take_total(std::size_t k) {
    double sum = 0;
    for (const auto& worker : workers_) sum += std::exchange(worker->totals[k], 0);
    return context_.processes.total(sum);
  }

  [[nodiscard]] View even() { return probes_.view().column_range(0, even_probes); }

  FloatMatrix take_even_gradient() {
    const auto even_part = [](Worker& worker) {
      return worker.gradients.view().column_range(0, even_probes);
    };
    FloatMatrix gradient = total(even_part);
    for (const auto& worker : workers_) fill(even_part(*worker), 0);
    split_off(network_.basis, gradient);
    normalize_columns(gradient);
    return gradient;
  }

  // The probes start as random sums of rows, and both halves of the errors get the same size.
  void begin() {
    const std::uint32_t key = random_.bits();
    visit(next_batch(), [&](Worker& worker, Rows rows, View weights, View /*values*/) {
      for (std::size_t i = 0; i < rows.count; ++i) {
        Random signs(key, Stream::gains, context_.data.first_row + rows[i]);
        std::generate_n(weights.row(i), even_probes, [&] { return signs.symmetric(); });
      }
      for (std::size_t half = 0; half < 2; ++half) {
        const ConstView errors = weights.column_range(even_probes + half * mixes, mixes);
        worker.totals[half] += dot(errors, errors);
      }
      worker.block->multiply_transposed(weights.column_range(0, even_probes),
                                        worker.gradients.view().column_range(0, even_probes), true);
    });
    copy(take_even_gradient(), even());
    for (FloatMatrix* mix : {&output_mix_, &unit_mix_}) {
      const double squares = take_total(mix == &output_mix_ ? 0 : 1);
      blend(squares > 1e-60 ? static_cast<float>(std::sqrt(search_batch / squares)) : 0, *mix, 0,
            *mix);
    }
  }

  void weigh(Worker& worker, View weights, View values) {
    worker.block->multiply(probes_.view().column_range(0, values.columns), values, {});
    kernels::multiply(weights.column_range(even_probes, error_count), aims_,
                      weights.column_range(0, even_probes));
  }

  void climb_once(float step);
  // Returns the mean square of a feature.
  double set_linear_probes();
  void tally(std::span<const std::uint32_t> listed);
  Agreement total_agreement(std::size_t probe);

  const TrainContext& context_;
  StreamedNetwork network_;
  Random random_;
  FloatMatrix output_mix_;
  FloatMatrix unit_mix_;
  std::vector<std::uint32_t> order_;
  FloatMatrix probes_;
  FloatMatrix centre_{1, error_count};                // Minus the errors' mean.
  FloatMatrix covariance_{error_count, even_probes};  // Over recent batches.
  FloatMatrix aims_{error_count, even_probes};        // The same, with columns of length 1.
  std::vector<std::unique_ptr<Worker>> workers_;
  std::size_t searched_ = 0;
  std::size_t judged_ = 0;
  double batches_ = 0;
};

void GainSearch::climb_once(float step) {
  visit(next_batch(), [&](Worker& worker, Rows rows, View weights, View values) {
    weigh(worker, weights, values.column_range(0, even_probes));
    for (std::size_t i = 0; i < rows.count; ++i) {
      for (std::size_t k = 0; k < even_probes; ++k) {
        weights(i, k) *= std::copysign(1.0F, values(i, k));
        values(i, k) = std::abs(values(i, k));
      }
      values(i, even_probes) = 1;
    }
    worker.block->multiply_in(sampling_precision(context_.settings));
    worker.block->multiply_transposed(weights, worker.gradients, true);
    worker.block->multiply_in(StepPrecision::float32);
    worker.block->add_squares(worker.squares.view().data);
    const ConstView evens = values.column_range(0, even_probes + 1);
    const View products = worker.moments.view().row_range(0, error_count);
    kernels::multiply_transposed(weights.column_range(even_probes, error_count), evens, products,
                                 kernels::onto(products));
    kernels::sum_rows(evens, worker.moments.view().row(error_count), true);
  });
  const FloatMatrix moments = total([](Worker& worker) { return worker.moments.view(); });
  for (const auto& worker : workers_) fill(worker->moments, 0);
  const float rows = std::max(moments(error_count, even_probes), 1.0F);
  constexpr float memory = 0.85F;
  ++batches_;
  for (std::size_t c = 0; c < error_count; ++c) {
    const float mean = moments(c, even_probes) / rows;
    for (std::size_t k = 0; k < even_probes; ++k)
      covariance_(c, k) =
          memory * covariance_(c, k) + moments(c, k) - mean * moments(error_count, k);
    centre_(0, c) -= mean / static_cast<float>(batches_);
  }
  aims_ = covariance_;
  normalize_columns(aims_);
  blend(1, even(), step, take_even_gradient());
  normalize_columns(even());
}

double GainSearch::set_linear_probes() {
  FloatMatrix linear = total([](Worker& worker) {
    return worker.gradients.view().column_range(even_probes, error_count);
  });
  const FloatMatrix squares = total([](Worker& worker) { return worker.squares.view(); });
  split_off(network_.basis, linear);
  const View plain = probes_.view().column_range(probe_count, mixes);
  copy(linear.view().column_range(0, mixes), plain);
  normalize_columns(plain);
  // The floor keeps a column that was hardly seen from being taken at its word.
  double mean_square = 0;
  for (std::size_t j = 0; j < linear.rows(); ++j)
    mean_square += squares(0, j) / static_cast<double>(linear.rows());
  const double floor = mean_square / static_cast<double>(searched_) + 1e-30;
  for (std::size_t j = 0; j < linear.rows(); ++j) {
    const View row = linear.view().row_range(j, 1);
    blend(static_cast<float>(1 / (squares(0, j) + floor)), row, 0, row);
  }
  split_off(network_.basis, linear);
  normalize_columns(linear);
  copy(linear, probes_.view().column_range(even_probes, error_count));
  // Where the rows lie inside the basis, a probe is only rounding errors that have been scaled up.
  split_off(network_.basis, probes_);
  return floor;
}

void GainSearch::tally(std::span<const std::uint32_t> listed) {
  for (const auto& worker : workers_) worker->agreements = {};
  visit(listed, [&](Worker& worker, Rows rows, View weights, View values) {
    weigh(worker, weights, values);
    const ConstView residuals = worker.pass.last_deltas(rows);
    worker.totals[0] += dot(residuals, residuals);
    for (std::size_t i = 0; i < rows.count; ++i) {
      double joint = 0;
      for (std::size_t k = 0; k < judged_count; ++k) {
        const double w = weights(i, k < probe_count ? k : k - error_count);
        const double f = k < even_probes ? std::abs(values(i, k)) : values(i, k);
        Agreement& sums = worker.agreements[k];
        sums = {sums.w + w,      sums.f + f,           sums.ww + w * w,          sums.ff + f * f,
                sums.wf + w * f, sums.wwf + w * w * f, sums.wwff + w * w * f * f};
        if (k >= even_probes && k < probe_count) joint += w * f;
      }
      worker.totals[1] += joint;
      worker.totals[2] += joint * joint;
    }
  });
}

Agreement GainSearch::total_agreement(std::size_t probe) {
  std::array<double, 7> sums{};
  for (const auto& worker : workers_) {
    const auto own = std::bit_cast<std::array<double, 7>>(worker->agreements[probe]);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += own[i];
  }
  context_.processes.sum(sums);
  return std::bit_cast<Agreement>(sums);
}

GainSearch::Verdict GainSearch::judge(std::size_t count) {
  const double feature_square = set_linear_probes();
  std::vector<std::uint32_t> listed(std::min(count, judges()));
  for (std::uint32_t& row : listed) row = order_[judged_++ % judges()];
  tally(listed);

  const auto rows = static_cast<double>(listed.size());
  const double residual = take_total(0) / rows;
  const double variance = context_.objective->is_quadratic() ? target_variance(context_) : 0;
  const double unit = variance > 0 ? std::min(residual / variance, 1.0) : 1;
  Verdict verdict;
  // score^2 / rows is at most the share of the rows whose errors a probe bears on.
  const auto note = [&](double sum, double spread, double correlation) {
    const double score = spread > 0 ? sum / std::sqrt(spread) : 0;
    if (score < suggestive_score) return score;
    const double share =
        unit * std::max(score * score / rows, variance > 0 ? correlation * correlation : 0);
    verdict.most = std::max(verdict.most, share);
    if (score >= clear_score)
      verdict.least = std::max(verdict.least, share * std::pow(1 - 2 / score, 2));
    return score;
  };
  // Values this small are the rounding errors of directions inside the basis.
  const double faintest = 1e-8 * feature_square * rows;
  double linear_squares = 0;
  for (std::size_t k = 0; k < judged_count; ++k) {
    const auto [w, f, ww, ff, wf, wwf, wwff] = total_agreement(k);
    if (k >= even_probes && k < probe_count) linear_squares += ff / error_count;
    if (ff <= faintest) continue;
    const double mean = f / rows;
    const double sum = wf - w * mean;
    const double correlation = sum / std::sqrt(ww * (ff - f * mean));
    if (note(sum, wwff - 2 * mean * wwf + mean * mean * ww, correlation) >= clear_score) {
      verdict.clear.push_back(k);
      verdict.sizes.push_back(std::sqrt(ff / rows));
    }
  }
  const double joint = take_total(1);
  const double joint_spread = take_total(2);
  if (linear_squares > faintest) note(joint, joint_spread, 0);
  verdict.least = context_.processes.from_root(verdict.least);
  verdict.most = context_.processes.from_root(verdict.most);
  return verdict;
}

}  // namespace

Gain search_for_gain(const TrainContext& context, const StreamedNetwork& network, std::size_t rows,
                     double limit, std::size_t round) {
  GainSearch search(context, network, round);
  constexpr std::size_t tries = 3;
  constexpr std::size_t most_judges = 8192;
  std::size_t judges = std::min(rows / 2, most_judges);
  for (std::size_t tried = 1;; ++tried, judges *= 2) {
    search.climb(divide_up(rows, search_batch));
    const GainSearch::Verdict verdict = search.judge(judges);
    if (verdict.least > limit || verdict.most <= limit || tried == tries)
      return {verdict.least, context.processes.from_root(search.directions(verdict))};
  }
}

// The even probes' values, every probe's gradient, and half as many rows to judge by.
double search_cost(const Workload& run, std::size_t rank) {
  return run.costs.product(even_probes + probe_count) + run.costs.product(judged_count) / 2 +
         run.costs.step(rank);
}

}  // namespace rankstream::stream
