#include "numerics/approximate/shallow.h"

#include <utility>

#include "linalg/factorize.h"
#include "model/exact.h"

namespace rankstream::approximation {
namespace {

double slope_from_value(Activation activation, double value) {
  if (activation == Activation::tanh) return 1 - value * value;
  if (activation == Activation::sigmoid) return value * (1 - value);
  if (activation == Activation::relu) return value > 0 ? 1 : 0;
  return value;
}

double largest_size(const std::vector<double>& errors) {
  double largest = 0;
  for (const double error : errors)
    largest = std::isnan(error) ? unbounded : std::max(largest, std::abs(error));
  return largest;
}

double mean_power(const std::vector<double>& errors, int doublings) {
  const double largest = largest_size(errors);
  if (largest == 0 || largest == unbounded) return largest;
  double sum = 0;
  for (const double error : errors) {
    double term = std::abs(error) / largest;
    for (int k = 0; k < doublings; ++k) term *= term;
    sum += term;
  }
  return largest * std::pow(sum / static_cast<double>(errors.size()), std::exp2(-doublings));
}

// Minimises the square of the p-mean of the errors, for p = 2^doublings. A slight ridge keeps units
// from cancelling with huge weights, which would defeat the proof and float32 alike.
void descend(Shallow& net, const Rows& rows, int doublings, double ridge, int iterations,
             Monitor& monitor) {
  const double p = std::exp2(doublings);
  const auto cost = [&](const Shallow& trial) {
    return std::pow(mean_power(trial.errors(rows), doublings), 2) +
           ridge * linalg::inner(trial.numbers, trial.numbers);
  };
  double now = cost(net);
  double damping = 1e-4;
  double mark = unbounded;
  for (int iteration = 0;
       iteration < iterations &&
       monitor.report({"fitting", static_cast<std::size_t>(iteration), 0, {}, std::sqrt(now)});
       ++iteration) {
    if (iteration % 10 == 0 && now > 0.98 * std::exchange(mark, now)) return;
    Matrix slopes;
    std::vector<double> errors = net.errors(rows, &slopes);
    const double mean = mean_power(errors, doublings);
    if (mean == 0 || mean == unbounded) return;
    std::vector<double> roots(errors.size());
    for (std::size_t i = 0; i < roots.size(); ++i) {
      roots[i] = std::pow(std::abs(errors[i]) / mean, p / 2 - 1) /
                 std::sqrt(static_cast<double>(roots.size()));
      errors[i] *= roots[i];
    }
    linalg::scale_rows(slopes, roots);
    std::vector<double> pull = linalg::multiply({errors.data(), 1, errors.size()}, slopes).values;
    linalg::mix(1, pull, ridge, net.numbers);
    Matrix curvature{slopes.columns, slopes.columns};
    linalg::add_gram(slopes, curvature, p - 1);
    if (!std::isfinite(linalg::length(curvature.values))) return;
    for (bool better = false; !better; damping *= better ? 0.3 : 4) {
      if (damping > 1e6) return;
      Matrix system = curvature;
      for (std::size_t k = 0; k < system.rows; ++k) system(k, k) += ridge + damping;
      std::vector<double> step = pull;
      linalg::PositiveSolver(system).solve(step.data(), 1);
      Shallow trial = net;
      linalg::mix(1, trial.numbers, -1, step);
      const double then = cost(trial);
      better = then < now;
      if (better) std::tie(net, now) = std::pair(std::move(trial), then);
    }
  }
}

}  // namespace

void Shallow::add_unit(std::span<const double> point, Random& random) {
  std::vector<double> unit(inputs + 2);
  random.fill(unit);
  const double sharpness =
      activation == Activation::exp
          ? 1
          : 2.5 * std::exp(unit.back()) * (activation == Activation::sigmoid ? 2 : 1);
  for (double& weight : unit) weight *= sharpness / std::sqrt(static_cast<double>(inputs));
  unit[inputs] = -linalg::inner(point, unit);
  unit[inputs + 1] = 0;
  numbers.insert(numbers.end() - 1, unit.begin(), unit.end());
}

std::vector<double> Shallow::errors(const Rows& rows, Matrix* slopes) const {
  std::vector<double> found(rows.y.size());
  if (slopes != nullptr) *slopes = {found.size(), numbers.size()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double* x = &rows.x.values[i * inputs];
    found[i] = numbers.back() - rows.y[i];
    for (std::size_t first = 0; first + 1 < numbers.size(); first += inputs + 2) {
      const double* unit = &numbers[first];
      double sum = unit[inputs];
      for (std::size_t j = 0; j < inputs; ++j) sum += unit[j] * x[j];
      // The library's tanh takes several times as long, and its last bits do not matter here.
      const double value = activation == Activation::tanh ? 1 - 2 / (1 + std::exp(2 * sum))
                                                          : model::activate(activation, sum);
      found[i] += unit[inputs + 1] * value;
      if (slopes == nullptr) continue;
      double* out = &(*slopes)(i, first);
      out[inputs] = unit[inputs + 1] * slope_from_value(activation, value);
      for (std::size_t j = 0; j < inputs; ++j) out[j] = out[inputs] * x[j];
      out[inputs + 1] = value;
    }
    if (slopes != nullptr) (*slopes)(i, numbers.size() - 1) = 1;
  }
  return found;
}

double train_shallow(Shallow& net, const Rows& rows, double goal, bool minimax, Monitor& monitor) {
  const double ridge = std::pow(0.003 * goal, 2);
  const auto score = [&] {
    return minimax ? largest_size(net.errors(rows)) : mean_power(net.errors(rows), 0);
  };
  descend(net, rows, 1, ridge, 200, monitor);
  for (int doublings = 2; minimax && doublings <= 6 && score() > 0.8 * goal; ++doublings) {
    if (mean_power(net.errors(rows), doublings - 1) > 1.5 * goal) break;
    descend(net, rows, doublings, ridge, 60, monitor);
  }
  return score();
}

}  // namespace rankstream::approximation
