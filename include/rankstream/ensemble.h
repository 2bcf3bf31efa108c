#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "rankstream/dataset.h"
#include "rankstream/network.h"

namespace rankstream {

/// A weighted sum of networks and trees, with the encodings of the columns that they need. `fit`
/// makes one. Copies share the weights.
class Ensemble {
 public:
  using Contents = model::Model;

  explicit Ensemble(std::shared_ptr<const Contents> contents);

  /// Reads a safetensors file.
  [[nodiscard]] static Ensemble load(const std::filesystem::path& path);
  /// Writes a safetensors file in one step, so that a failure leaves an older file whole.
  void save(const std::filesystem::path& path) const;

  /// The number of members.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Task task() const;
  /// The labels as they were spelled in training, in the order of the outputs.
  [[nodiscard]] std::vector<std::string> classes() const;
  [[nodiscard]] const std::vector<std::string>& target_names() const;
  /// The JSON that is saved with the tensors: columns, classes, encodings and the report.
  [[nodiscard]] std::string metadata() const;

  /// For the library's own use.
  [[nodiscard]] const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

/// Reads rows for `ensemble`, with or without the target. The options on columns do not apply.
[[nodiscard]] Dataset read_dataset(const std::filesystem::path& path, const Ensemble& ensemble,
                                   const ReadOptions& options = {});

/// Columns are matched by name if both sides have names, else by position. `threads` 0 is all
/// cores.
[[nodiscard]] Predictions predict(const Ensemble& ensemble, const Dataset& data,
                                  std::size_t threads = 0);
[[nodiscard]] Predictions predict(const Ensemble& ensemble, const Dataset& data,
                                  const PredictOptions& options);

}  // namespace rankstream
