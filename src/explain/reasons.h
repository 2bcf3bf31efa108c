#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "model/model.h"
#include "rankstream/explain.h"

namespace rankstream::explaining {

/// Shapley values by sampled orders of the columns. From each of the model's background rows, a
/// walk puts in the row's own cells one at a time, and a second walk does so in the reverse order.
/// Each walk adds up to the answer, and each pair shares out what two columns do together exactly.
/// In a free text, each word takes a step of its own.
class Explainer {
 public:
  /// Refuses a label that is no class, and a model of too many columns.
  Explainer(const model::Model& model, const std::optional<std::string>& label);

  /// Reasons without any rows.
  [[nodiscard]] Reasons none() const;
  [[nodiscard]] Reasons explain(const encode::TableCoder& coder, Range rows,
                                ThreadPool& pool) const;

 private:
  const model::Model& model_;
  std::size_t label_ = absent;  ///< If it is `absent`, a classifier's own answer is explained.
};

[[nodiscard]] Reasons explain(const model::Model& model, const Dataset& data,
                              const ExplainOptions& options);

}  // namespace rankstream::explaining
