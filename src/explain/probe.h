#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace rankstream::explaining {

/// Asks a model about rows that are made up cell by cell. It uses one thread.
class Probe : Immovable {
 public:
  explicit Probe(const model::Model& model);

  /// The cell for a text in an input. All texts come before the first question.
  [[nodiscard]] double add_text(std::size_t input, std::string text);
  /// Whether two cells of an input say the same.
  [[nodiscard]] bool is_same(std::size_t input, double a, double b) const;
  /// Rows x inputs: the model's background, in this probe's cells.
  [[nodiscard]] const Matrix& background() const { return background_; }

  /// Queues a row, which has a cell for each input.
  void ask(std::span<const double> cells);
  /// The scores of the rows since the last call, as rows x outputs.
  [[nodiscard]] FloatMatrix take_scores();
  /// The answers for the background with one cell in an input, unless that is `absent`, for a unit
  /// of exposure.
  [[nodiscard]] Predictions answers_with(std::size_t input, double cell);
  /// The last rows' exposures, if the model has any.
  [[nodiscard]] const std::vector<double>& exposures() const { return exposures_; }

 private:
  void flush();

  const model::Model& model_;
  std::size_t capacity_;
  std::vector<double> cells_;
  table::Table table_;
  Matrix background_;
  std::optional<encode::TableCoder> coder_;
  encode::CodedRows coded_;
  std::size_t waiting_ = 0;
  std::vector<float> scores_;
  std::vector<double> queued_exposures_;
  std::vector<double> exposures_;
};

}  // namespace rankstream::explaining
