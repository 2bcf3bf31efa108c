#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/immovable.h"
#include "core/matrix.h"
#include "core/rows.h"

namespace rankstream {

/// The one place where processes that share a training run meet. Each works on its own run of a
/// table's rows, and whatever is added up over rows passes through here. All must make the same
/// calls in the same order. This base class is a lone process.
class Communicator : Immovable {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual std::size_t count() const { return 1; }
  /// This process's, from 0.
  [[nodiscard]] virtual std::size_t number() const { return 0; }
  /// How many of them run on this machine.
  [[nodiscard]] virtual std::size_t local_count() const { return 1; }
  /// Replaces each value with its sum over all processes.
  virtual void sum(std::span<float> /*values*/) {}
  virtual void sum(std::span<double> /*values*/) {}
  /// Replaces each value with its maximum over all processes.
  virtual void maximum(std::span<double> /*values*/) {}
  /// Replaces the bytes with the root's.
  virtual void broadcast(std::span<std::byte> /*bytes*/) {}

  /// The root alone writes files.
  [[nodiscard]] bool is_root() const { return number() == 0; }
  [[nodiscard]] Range own(std::size_t rows) const { return share(rows, count(), number()); }

  /// This process's among some `rows` of a table that has `all`.
  [[nodiscard]] RowList own_among(const RowList& rows, std::size_t all) const {
    return {std::ranges::lower_bound(rows, own(all).first),
            std::ranges::lower_bound(rows, own(all).end())};
  }
  [[nodiscard]] double total(double value);
  [[nodiscard]] std::size_t total(std::size_t value);
  [[nodiscard]] std::size_t most(std::size_t value);
  [[nodiscard]] std::size_t least(std::size_t value);
  /// Sums the matrices in one message, without their padding.
  void sum_matrices(std::span<FloatMatrix> matrices);

  /// Adds up each of them over all processes.
  void merge(std::span<Occurrences> occurrences);
  /// Every process's values, in the order of the processes.
  [[nodiscard]] std::vector<double> concatenate(std::span<const double> own);

  /// The root's value. Unlike processors round differently, so whatever a decision rests on, or a
  /// factorization returns, is taken from one of them.
  [[nodiscard]] double from_root(double value);
  [[nodiscard]] FloatMatrix from_root(FloatMatrix matrix);
  [[nodiscard]] std::string from_root(std::string text);

 private:
  std::vector<float> packed_;
};

}  // namespace rankstream
