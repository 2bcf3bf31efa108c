#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.h"
#include "model/model.h"
#include "numerics/approximate/prover.h"
#include "rankstream/approximate.h"

namespace rankstream::approximation {

/// Points, one in each row, with the function's value at each.
struct Rows {
  Matrix x = {};
  std::vector<double> y = {};

  void add(std::span<const double> point, double value);
};

/// Departures from the plain check of a network.
struct Trial {
  std::optional<double> tolerance = {};  ///< In place of the claim's.
  /// For a construction whose form is known exactly: what is proved in the network's place, and
  /// what that differs by in the norm.
  const Enclosed* stand_in = nullptr;
  double extra = 0;
};

/// A function with the claim that a network is to meet. Constructions propose; this judges.
struct Specification {
  const Claim& claim;
  Monitor& monitor;
  std::vector<Variable> domain = {};
  std::unique_ptr<TargetFunction> function = {};  ///< Null for a table.
  Rows table = {};
  Evidence evidence = Evidence::proved;
  Norm norm = Norm::sup;
  std::vector<Jump> jumps = {};
  bool verifies = false;  ///< The network is the user's, so the claim is of its weights alone.

  [[nodiscard]] Cell whole() const;
  [[nodiscard]] double volume() const;
  /// The errors that the claim allows, if it has a tolerance.
  [[nodiscard]] std::optional<Interval> band(const Trial& trial) const;
  /// Random points of the domain, with some on its faces unless the norm is an integral.
  [[nodiscard]] Rows draw(std::size_t count, Random random) const;

  /// What evaluation in the claim's precision adds to the network's error at a point.
  [[nodiscard]] double rounding(const model::Model& network) const;
  /// Judges the network as it would be saved.
  [[nodiscard]] Proof check(const model::Model& network, const Trial& trial = {}) const;
  [[nodiscard]] std::string scope() const;
};

/// A network with the judgement on it.
struct Candidate {
  model::Model network = {};
  Proof proof = {};
  std::optional<std::size_t> least_pieces = {};  ///< If the construction has found it already.
};

}  // namespace rankstream::approximation
