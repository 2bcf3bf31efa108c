#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/communicator.h"
#include "rankstream/network.h"

namespace rankstream::objective {

/// Compares answers with the truth, a row at a time.
class Metrics : Immovable {
 public:
  virtual ~Metrics() = default;
  /// `truths` has a value for each answer, NaN if it is unknown. Of classes, the true one has 1 and
  /// the others 0, or all have NaN if the model does not have that class.
  virtual void add(std::size_t row, std::span<const double> answers,
                   std::span<const double> truths) = 0;
  /// The score over all processes.
  [[nodiscard]] virtual Score finish(Communicator& processes) = 0;
};

[[nodiscard]] std::unique_ptr<Metrics> value_metrics(std::size_t outputs);
/// A row has one of the classes if they are `exclusive`, and else any number.
[[nodiscard]] std::unique_ptr<Metrics> class_metrics(std::size_t outputs, std::size_t rows,
                                                     bool exclusive);

}  // namespace rankstream::objective
