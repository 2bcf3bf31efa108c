#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/ensemble.h"

namespace rankstream {

struct ExplainOptions {
  /// The class whose log-odds are explained. If it is unset, that is the positive one of two
  /// classes, and of more each row's own answer.
  std::optional<std::string> label = {};
  std::size_t threads = 0;  ///< 0 is all cores.
};

/// One word's part in the reason of its text, for the first output.
struct WordReason {
  std::size_t column = 0;
  std::string word = {};
  double value = 0;
};

/// Shapley values. A row's base and reasons add up to its answer, or to the log-odds of a class.
struct Reasons {
  std::size_t rows = 0;
  std::size_t outputs = 0;                ///< One for each target or label, and 1 for classes.
  std::vector<std::string> columns = {};  ///< The names of the model's inputs.
  std::vector<double> values = {};        ///< Rows x columns x outputs.
  std::vector<double> base = {};          ///< Rows x outputs: the mean answer for typical rows.
  std::vector<std::size_t> classes = {};  ///< For a classifier, the class that each row is about.
  std::vector<std::vector<WordReason>> words = {};  ///< For each row, in the order of its texts.
  std::vector<std::string> warnings = {};
};

/// Why the model answers as it does. A row's reasons depend on that row and the model alone.
[[nodiscard]] Reasons explain(const Ensemble& ensemble, const Dataset& data,
                              const ExplainOptions& options = {});
[[nodiscard]] Reasons explain(const Network& network, const Dataset& data,
                              const ExplainOptions& options = {});

}  // namespace rankstream
