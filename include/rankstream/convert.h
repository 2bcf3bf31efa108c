#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/solve.h"

namespace rankstream {

/// How the coefficients of the K rank-one atoms follow from a point.
enum class Form {
  shepard,    ///< Interpolated between the samples.
  projected,  ///< Those of the original's residual, which is still called.
  quadratic,  ///< The gradient of a convex quadratic, fitted to the samples.
};

/// Give `tolerance`, `rank` or both.
struct ConvertOptions {
  std::optional<double> tolerance = {};  ///< On the largest ||r(x) - converted r(x)||.
  std::optional<std::size_t> rank = {};  ///< Fixes the rank, which else follows the tolerance.
  Form form = Form::shepard;
  /// The residual's Lipschitz constant. Unset, it is 2 alpha, or 2, which any averaged step has.
  std::optional<double> lipschitz = {};
  std::optional<std::size_t> samples = {};  ///< Take this many random points of a box, not a net.
  std::size_t max_points = 1'000'000;       ///< A larger net is refused.
  bool inverse_distance =
      false;  ///< Interpolate with 1 / (distance + net_radius), which has no bound.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

struct ConvertReport {
  std::optional<double> tolerance = {};
  double error = 0;  ///< A bound over the box if `conditional`, else the largest seen.
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;
  std::string scope = {};  ///< The assumption behind the bound, or the points that were measured.

  Form form = Form::shepard;
  std::size_t rank = 0;
  std::size_t rank_lower_bound = 0;
  std::size_t points = 0;          ///< That were fitted.
  std::size_t checked_points = 0;  ///< That were not.
  double net_radius = 0;           ///< Every point of the box is this near the net; 0 without one.
  double worst_slice_error = 0;    ///< The worst of the CP fit.
  double measured_error = 0;       ///< The worst at the checked points.
  double relative_error = 0;       ///< That, over the largest residual there.
  double growth = 0;  ///< Outside the domain, the error grows by this times the distance from it.

  std::optional<double> alpha = {};  ///< Of the converted operator, if it is averaged.
  std::optional<double> original_contraction = {};
  bool contraction_estimated = false;  ///< From pairs of samples, so it may be too low.
  /// error / (1 - original_contraction): how near the original's fixed point the iterates end up,
  /// if they stay in the domain.
  std::optional<double> fixed_point_bound = {};

  // A saved operator has none of what follows.
  double seconds = 0;
  double step_seconds_before = 0;
  double step_seconds_after = 0;
  std::optional<double> break_even_steps = {};  ///< Unset if a step became no cheaper.
  std::vector<std::string> warnings = {};
};

/// An operator whose residual is a multiple of x plus K rank-one matrices. Copies share it.
class LowRankOperator {
 public:
  struct Contents;

  explicit LowRankOperator(std::shared_ptr<const Contents> contents);

  /// The projected form needs the `original`. One that it was not converted from is refused.
  [[nodiscard]] static LowRankOperator load(const std::filesystem::path& path,
                                            std::optional<Operator> original = {});
  void save(const std::filesystem::path& path) const;

  [[nodiscard]] Matrix operator()(const Matrix& point) const;
  [[nodiscard]] Operator as_operator() const;
  [[nodiscard]] double distance_from_domain(const Matrix& point) const;
  [[nodiscard]] const ConvertReport& report() const;

  /// For the library's own use.
  [[nodiscard]] const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

/// Samples the residual on the domain, fits a CP model to every sample within a quarter of the
/// tolerance, and extends its coefficients to the whole domain.
[[nodiscard]] LowRankOperator convert(const Operator& op, const Domain& domain,
                                      const ConvertOptions& options);

/// Iterates the K coefficients alone, unless the form is projected.
[[nodiscard]] SolveReport solve(const LowRankOperator& op, const Matrix& start,
                                const SolveOptions& options = {});

}  // namespace rankstream
