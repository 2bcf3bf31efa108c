#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/domain.h"
#include "rankstream/operator.h"
#include "rankstream/result.h"

namespace rankstream {

struct SolveOptions {
  /// On ||r(x)|| / max(||x||, ||r(start)||).
  double tolerance = 1e-10;
  std::size_t max_iterations = 100000;
  /// Iterates that Anderson acceleration remembers; 0 for none. Unset, it is 10 unless the operator
  /// was converted or is not convex.
  std::optional<std::size_t> anderson = {};
  std::size_t threads = 0;  ///< 0 is all cores.
  ProgressCallback on_progress = {};
};

/// How the iterates of a converted operator stood to its domain and to the original's.
struct Excursion {
  /// The first iterate, from 0, so far outside the domain that the error may be 1% larger.
  std::optional<std::size_t> left_domain_at = {};
  double domain_distance = 0;  ///< From the domain.

  /// On the distance from the original's iterate after as many steps. It needs plain iteration.
  std::optional<double> drift_bound = {};
  std::optional<double> original_residual = {};  ///< ||r(solution)|| under the original operator.
};

struct SolveReport {
  Matrix solution = {};
  Stop stop = Stop::converged;
  std::optional<double> tolerance = {};
  double error = 0;
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;

  std::size_t iterations = 0;
  std::size_t evaluations = 0;  ///< Of the operator, rejected accelerations included.
  double residual = 0;          ///< ||r(x)||.
  std::optional<double> objective = {};
  /// On the distance from the fixed point, the original's if the operator was converted. It needs a
  /// contraction.
  std::optional<double> distance_bound = {};
  std::optional<Excursion> excursion = {};
  double seconds = 0;
  std::vector<std::string> warnings = {};
};

/// Iterates toward a fixed point. Throws DivergedError if the iterates grow without bound.
[[nodiscard]] SolveReport solve(const Operator& op, const Matrix& start,
                                const SolveOptions& options = {});

struct ProbeOptions {
  std::size_t points = 200;  ///< Pairs for averagedness; random points of a box for a distance.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

/// A pair of points can refute averagedness. No number of them can prove it.
struct Averagedness {
  double alpha = 1;  ///< What was tested: the operator's own, or else 1, which is nonexpansive.
  bool holds = true;
  /// ||S(first) - S(second)|| / ||first - second|| for S = I - r / alpha. It may not pass 1.
  double expansion = 0;
  Matrix first = {};  ///< The pair with the largest expansion.
  Matrix second = {};
  std::size_t pairs = 0;
};

/// Searches for an offending pair within `radius` of `center`, along the directions in which the
/// residual changes most and least.
[[nodiscard]] Averagedness averagedness(const Operator& op, const Matrix& center, double radius,
                                        const ProbeOptions& options = {});

struct ResidualDistance {
  double distance = 0;  ///< The largest ||r_a(x) - r_b(x)|| that was seen.
  Matrix at = {};
  std::size_t points = 0;
};

/// Compares the residuals at every sample, or at random points and corners of a box.
[[nodiscard]] ResidualDistance residual_distance(const Operator& a, const Operator& b,
                                                 const Domain& domain,
                                                 const ProbeOptions& options = {});

/// What a problem's JSON file describes.
struct Problem {
  /// `seed` draws a network's start. Paths in the file are relative to its folder.
  [[nodiscard]] static Problem load(const std::filesystem::path& path, std::uint64_t seed = 0);

  Operator op = {};
  Matrix start = {};
  Domain domain = {};
  std::vector<std::filesystem::path> files = {};  ///< Those that it points at.
  std::vector<std::string> notes = {};            ///< What was detected in them.
};

}  // namespace rankstream
