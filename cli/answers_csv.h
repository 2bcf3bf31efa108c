#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "model/model.h"
#include "rankstream/explain.h"

namespace rankstream::cli {

[[nodiscard]] std::string copied_name(const spec::CopiedColumns& copied, std::size_t column);

/// What is written beside the answers, and how those are decided.
struct Extras {
  bool probabilities = false;
  bool reasons = false;
  PredictOptions options = {};
};

/// Predictions as CSV, after the columns that are copied. A row of NaN gets empty cells.
class CsvWriter {
 public:
  CsvWriter(const model::Model& model, const spec::CopiedColumns& copied, const Extras& extras);

  [[nodiscard]] std::string header() const;
  /// The runs come in order.
  void append(const Predictions& run, std::string& text, const Reasons& reasons = {});

 private:
  void append_answer(const Predictions& run, std::size_t i, std::string& text) const;
  void append_interval(const Predictions& run, std::size_t i, std::string& text) const;
  void append_reasons(const Reasons& reasons, std::size_t i, std::string& text) const;
  void add_reason_names(const std::vector<std::string>& targets,
                        std::vector<std::string>& names) const;
  [[nodiscard]] std::string spell(double value, std::size_t k) const;

  const spec::DataSpec& spec_;
  const spec::Target& targets_;
  const spec::CopiedColumns& copied_;
  Extras extras_;
  std::vector<std::size_t> texts_;  ///< The inputs that are free text.
  std::vector<std::string> labels_;
  bool exact_;
  std::size_t row_ = 0;
};

/// Refuses a file that holds anything but answers with about this header.
void require_no_table(const std::filesystem::path& path, const std::string& header,
                      const spec::DataSpec& spec);

}  // namespace rankstream::cli
