#include "numerics/ulra/spectra.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/envelope.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"

namespace rankstream::streamability {
namespace {

using linalg::Block;

double effective_rank(const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  double entropy = 0;
  for (const double value : values) entropy -= value > 0 ? value / sum * std::log(value / sum) : 0;
  return std::exp(entropy);
}

// Raises errors[K - 1] to the norm of what follows the first K of a unit vector's `parts`.
void raise_to_tails(const std::vector<double>& parts, std::vector<double>& errors) {
  double square = 0;
  for (std::size_t k = parts.size(); k-- > 1;) {
    square += parts[k] * parts[k];
    if (k <= errors.size()) errors[k - 1] = std::max(errors[k - 1], std::sqrt(square));
  }
}

// With the leading principal directions of all the rows, or of all the columns.
std::vector<double> shared_errors(const std::vector<Matrix>& residuals, bool of_rows,
                                  Monitor& monitor) {
  const auto facing = [&](const Matrix& residual) {
    return of_rows ? Block(residual) : Block(residual).t();
  };
  const std::size_t side = facing(residuals[0]).columns;
  Matrix gram{side, side};
  for (const Matrix& residual : residuals) {
    monitor.require({"sharing a basis"});
    linalg::add_gram(facing(residual), gram);
  }
  const Matrix basis = linalg::eigensystem(std::move(gram)).vectors;
  std::vector<double> errors(std::min(residuals[0].rows, residuals[0].columns));
  for (const Matrix& residual : residuals) {
    monitor.require({"sharing a basis"});
    raise_to_tails(linalg::column_lengths(linalg::multiply(facing(residual), Block(basis).t())),
                   errors);
  }
  return errors;
}

std::optional<double> decay_exponent(const std::vector<double>& spectrum) {
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t k = 0; k < spectrum.size() && spectrum[k] > 1e-12 * spectrum[0]; ++k) {
    x.push_back(std::log(static_cast<double>(k + 1)));
    y.push_back(std::log(spectrum[k]));
  }
  if (x.size() < 2) return std::nullopt;
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
  for (double& value : x) value -= mean;
  return -linalg::inner(x, y) / linalg::inner(x, x);
}

std::size_t least_rank(const std::vector<double>& errors, double tolerance) {
  return 1 + static_cast<std::size_t>(
                 std::ranges::find_if(errors, [&](double error) { return error <= tolerance; }) -
                 errors.begin());
}

// The last few singular values of a square matrix fall to 0 by chance, so they show no gap.
std::size_t natural_rank(const UlraReport& report) {
  const std::vector<double>& spectrum = report.spectrum;
  std::size_t rank = least_rank(report.errors, streamable_error);
  double widest = 4;
  // Where some rank pays, a gap that would not even halve the numbers is likely a batch's size.
  const std::size_t last =
      rank <= report.paying_rank ? 2 * report.paying_rank : 3 * spectrum.size() / 4;
  for (std::size_t k = rank; k <= last; ++k) {
    const double gap = spectrum[k - 1] / std::max(spectrum[k], 1e-7 * spectrum[0]);
    if (gap > widest) {
      widest = gap;
      rank = k;
    }
  }
  return rank;
}

void measure_each(const std::vector<Matrix>& residuals, UlraReport& report, Monitor& monitor) {
  std::vector<std::vector<double>> spectra(residuals.size());
  linalg::in_parallel(residuals.size(), [&](std::size_t i) {
    monitor.require({"taking spectra", i, residuals.size()});
    spectra[i] = linalg::singular_values(residuals[i]);
  });
  const double share = 1 / static_cast<double>(residuals.size());
  report.errors.resize(spectra[0].size());
  report.spectrum.resize(spectra[0].size());
  for (const std::vector<double>& values : spectra) {
    raise_to_tails(values, report.errors);
    linalg::mix(1, report.spectrum, share, values);
    report.effective_rank += share * effective_rank(values);
  }
  report.decay_exponent = decay_exponent(report.spectrum);
}

}  // namespace

UlraReport analyse(std::vector<Matrix> residuals, const UlraOptions& options, Monitor& monitor) {
  std::erase_if(residuals,
                [](const Matrix& residual) { return linalg::length(residual.values) == 0; });
  if (residuals.empty())
    refuse(
        "Every residual is zero, so there is no rank to find. Take them away from the fixed "
        "point.");
  const std::size_t m = residuals[0].rows;
  const std::size_t n = residuals[0].columns;
  UlraReport report{.tolerance = options.tolerance,
                    .paying_rank = m * n / (4 * (m + n)),
                    .rows = m,
                    .columns = n,
                    .samples = residuals.size()};
  Matrix stack{residuals.size(), m * n};
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    std::ranges::copy(residuals[i].values, &stack(i, 0));
    const double size = linalg::length(residuals[i].values);
    for (double& value : residuals[i].values) value /= size;
  }
  report.stack_effective_rank = effective_rank(linalg::singular_values(std::exchange(stack, {})));
  measure_each(residuals, report, monitor);

  constexpr std::size_t longest_side = 2048;
  report.shared_errors = shared_errors(residuals, n <= m, monitor);
  if (std::max(m, n) <= longest_side) {
    std::ranges::transform(report.shared_errors, shared_errors(residuals, n > m, monitor),
                           report.shared_errors.begin(), std::ranges::min);
  }

  report.rank =
      options.tolerance ? least_rank(report.errors, *options.tolerance) : natural_rank(report);
  report.error = report.errors[report.rank - 1];
  if (options.tolerance) report.tolerance_met = report.error <= *options.tolerance;
  // One basis fits less of the noise than one for each residual, so it gets some slack.
  const double similar = std::clamp(1.5 * report.error, 1e-6, streamable_error);
  report.shared_rank =
      std::max(least_rank(report.shared_errors, options.tolerance.value_or(similar)), report.rank);
  report.saving = static_cast<double>(m * n) / static_cast<double>(report.rank * (m + n));
  if (report.paying_rank > 0) {
    report.score = 1 - report.errors[report.paying_rank - 1];
    report.verdict =
        *report.score >= 1 - streamable_error ? Verdict::streamable : Verdict::non_streamable;
  }
  return report;
}

io::Json to_json(const UlraReport& report) {
  using io::Json;
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(
      report.verdict, report.score, report.paying_rank, report.rank, report.saving, report.errors,
      report.shared_errors, report.shared_rank, report.spectrum, report.decay_exponent,
      report.effective_rank, report.stack_effective_rank, report.samples, report.tier_reason,
      report.train_rank, report.train_saving, report.seconds));
  json.update({{"shape", {report.rows, report.columns}},
               {"tier", report.tier ? Json(name_of(*report.tier)) : Json()}});
  return json;
}

}  // namespace rankstream::streamability
