#pragma once

#include <cstddef>
#include <span>

namespace rankstream {

/// The one place where processes that share a training run meet. Each holds some of the rows, and
/// whatever is added up over rows passes through here. This base class is a lone process.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  virtual ~Workers() = default;

  [[nodiscard]] virtual std::size_t count() const { return 1; }
  /// Replaces each value with its sum over all workers.
  virtual void sum(std::span<float> /*values*/) {}
  virtual void sum(std::span<double> /*values*/) {}
  /// Replaces each value with its maximum over all workers.
  virtual void maximum(std::span<double> /*values*/) {}

  [[nodiscard]] double total(double value) {
    sum(std::span(&value, 1));
    return value;
  }
};

}  // namespace rankstream
