#include "compress/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "nets/backprop/pass.h"

namespace rankstream::compressing {
namespace {

// Its gradient is noise whose covariance is the curvature of another loss. Passed back through a
// network, its mean square is the diagonal of the Gauss-Newton matrix.
class CurvatureProbe final : public objective::Objective {
 public:
  explicit CurvatureProbe(const Objective& real) : real_(real) {}
  [[nodiscard]] kernels::LossForm form() const override { return real_.form(); }
  [[nodiscard]] double variance(double mean) const override { return real_.variance(mean); }

 private:
  [[nodiscard]] double take_loss(View scores, const objective::TargetBlock& block) const override {
    const bool shared = link() == Activation::softmax;
    for (std::size_t i = 0; i < scores.rows; ++i) {
      float sum = 0;
      for (std::size_t k = 0; k < scores.columns; ++k) {
        const double mean = block.values(i, k);
        const bool up = (scramble(std::bit_cast<std::uint32_t>(scores(i, k)), k) & 1U) != 0;
        const double size = std::sqrt(std::max(shared ? mean : variance(mean), 0.0));
        sum += scores(i, k) = static_cast<float>(up ? size : -size);
      }
      for (std::size_t k = 0; k < scores.columns && shared; ++k)
        scores(i, k) -= block.values(i, k) * sum;
    }
    return 0;
  }

  const Objective& real_;
};

// A row that is answered with certainty still counts a little, since it need not stay so.
std::vector<double> row_shares(const Lesson& lesson, std::size_t rows) {
  std::vector<double> shares(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t k = 0; k < lesson.targets.values.columns(); ++k)
      shares[i] += std::max(lesson.objective().variance(lesson.targets.values(i, k)), 1e-9);
  }
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share = 0.8 * share / total + 0.2 / static_cast<double>(rows);
  return shares;
}

}  // namespace

Survey::Survey(const Student& student, const Lesson& lesson, const encode::EncodedSource& source,
               const encode::CodedRows& coded)
    : sparse(student.encoder.sparse_features()) {
  const encode::Encoder& encoder = student.encoder;
  const std::vector<double> shares = row_shares(lesson, source.rows());
  measure_layers(student, lesson, source);
  measure_numbers(encoder, coded, shares);
  for (const encode::CategoryCode& code : encoder.categories)
    levels.emplace_back(code.listed() + 2);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    for (std::size_t c = 0; c < levels.size(); ++c)
      levels[c][coded.levels[i * levels.size() + c]] += shares[i];
    for (std::size_t k = coded.starts[i]; k < coded.starts[i + 1]; ++k)
      sparse[coded.entries[k].index] += shares[i] * std::pow(coded.entries[k].value, 2);
  }
}

void Survey::measure_layers(const Student& student, const Lesson& lesson,
                            const encode::EncodedSource& source) {
  const Rows sample{0, std::min<std::size_t>(source.rows(), 4096)};
  const auto count = static_cast<double>(sample.count);
  const CurvatureProbe probe(lesson.objective());
  backprop::Pass pass({&source, &lesson.targets}, student.weights, student.activations(), probe,
                      sample.count);
  pass.use(student.weights);
  static_cast<void>(pass.record(sample));
  for (std::size_t layer = 0; layer < student.weights.layers.size(); ++layer) {
    const ConstView deltas = pass.recorded_deltas(layer);
    std::vector<double>& own = curvatures.emplace_back(deltas.columns);
    for (std::size_t i = 0; i < deltas.rows; ++i) {
      for (std::size_t j = 0; j < own.size(); ++j) own[j] += deltas(i, j) * deltas(i, j) / count;
    }
    if (layer == 0) continue;
    FloatMatrix values(pass.recorded_inputs(layer));
    const std::size_t units = values.columns();
    FloatMatrix sums(1, units);
    kernels::sum_rows(values, sums.view().data, false);
    blend(1, values, static_cast<float>(-1 / count), {sums.view().data, values.rows(), units, 0});
    FloatMatrix products(units, units);
    kernels::multiply_transposed(values, values, products);
    Layer& found = hidden.emplace_back(Layer{.covariance = {units, units}});
    for (std::size_t j = 0; j < units; ++j) {
      found.means.push_back(sums(0, j) / count);
      for (std::size_t k = 0; k < units; ++k) found.covariance(j, k) = products(j, k) / count;
    }
  }
}

void Survey::measure_numbers(const encode::Encoder& encoder, const encode::CodedRows& coded,
                             std::span<const double> shares) {
  shares = shares.first(std::min<std::size_t>(shares.size(), 16384));
  const double total = std::reduce(shares.begin(), shares.end());
  for (const encode::NumberCode& code : encoder.numbers)
    numbers.push_back({.knots = std::vector<double>(code.knots.size())});
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double share = shares[i] / total;
    for (std::size_t j = 0; j < numbers.size(); ++j) {
      Number& own = numbers[j];
      own.mean += share * coded.numbers(i, j);
      own.variance += share * coded.numbers(i, j) * coded.numbers(i, j);
      if (coded.places.empty()) continue;
      if (std::isnan(coded.places(i, j))) {
        own.gaps += share;
      } else if (!own.knots.empty()) {
        const double place = coded.places(i, j) * static_cast<double>(own.knots.size() - 1);
        const std::size_t below = std::min(static_cast<std::size_t>(place), own.knots.size() - 2);
        own.knots[below] += share * (static_cast<double>(below) + 1 - place);
        own.knots[below + 1] += share * (place - static_cast<double>(below));
      }
    }
  }
  for (Number& own : numbers) own.variance = std::max(own.variance - own.mean * own.mean, 0.0);
}

}  // namespace rankstream::compressing
