#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "core/communicator.h"
#include "rankstream/loss.h"
#include "rankstream/network.h"

namespace rankstream::objective {

/// One row's answers, beside the truth.
struct Case {
  std::size_t row;
  std::span<const double> answers;
  /// One for each answer, NaN if it is unknown. Of classes, the true one has 1 and the others 0, or
  /// all have NaN if the model does not have that class.
  std::span<const double> truths;
  double weight = 1;
  double exposure = 1;     ///< The answers and the truths are totals over it.
  std::size_t chosen = 0;  ///< Of classes, the one that the model answers with.
};

/// Compares answers with the truth, a row at a time.
class Metrics : Immovable {
 public:
  virtual ~Metrics() = default;
  virtual void add(const Case& each) = 0;
  /// The score over all processes.
  [[nodiscard]] virtual Score finish(Communicator& processes) = 0;
};

[[nodiscard]] std::unique_ptr<Metrics> value_metrics(std::size_t outputs, const Loss& loss);
/// For about `rows` rows, over all processes. Of two classes, only `positive` has an F1 score.
[[nodiscard]] std::unique_ptr<Metrics> class_metrics(std::size_t outputs, std::size_t rows,
                                                     std::size_t positive);
/// A row has any number of the labels, and is given those whose probability is past `threshold`.
[[nodiscard]] std::unique_ptr<Metrics> label_metrics(std::size_t outputs, std::size_t rows,
                                                     std::optional<double> threshold);

/// Whether a probability means yes: from the threshold on, or without one if it is above a half.
[[nodiscard]] inline bool says_yes(double probability, std::optional<double> threshold) {
  return threshold ? probability >= *threshold : probability > 0.5;
}

}  // namespace rankstream::objective
