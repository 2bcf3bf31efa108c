#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rankstream/array.h"
#include "rankstream/dialect.h"

namespace rankstream {

enum class Task {
  classify,
  regress,
  multilabel,  ///< Each target is a label that a row has or lacks. `classify` with several means
               ///< it.
};

/// What is done to the columns before they reach a network. All but `none` standardise regression
/// targets and leave columns of zeros and ones alone. The first two subtract each column's mean.
enum class Scale {
  standard,  ///< Divide each column by its own deviation.
  shared,    ///< Divide all columns by one pooled deviation: for pixels, spectra, embeddings.
  none,
  sparse,  ///< For rows that are nearly all zeros: keep the zeros, and bring the rest within 1.
};

/// A column is given by its name, or by its number from 1.
struct ReadOptions {
  std::optional<std::filesystem::path> labels = {};  ///< A second file that holds the targets.
  std::vector<std::string> targets = {};             ///< If empty, the last column.
  std::vector<std::string> ignore = {};              ///< Columns to leave out.
  std::vector<std::string> keep = {};  ///< Columns to use even with identifiers or wild values.
  std::vector<std::string> categorical = {};  ///< Columns whose numbers are only names.
  std::optional<std::string> weights = {};    ///< A column that gives each row's weight.
  Dialect dialect = {};
  /// The bytes that the process may use to read the data and to train on it; unset, what the
  /// machine has. Rows that would take too much of it stay in their file, or in a temporary one.
  std::optional<std::size_t> memory_limit = {};
};

/// Rows of inputs, with or without their targets. Copies share the cells, which never change.
class Dataset {
 public:
  struct Contents;

  /// Views the caller's arrays. NaN is a missing value. Class labels are any numbers.
  explicit Dataset(ArrayView features, std::optional<ArrayView> targets = {},
                   std::span<const double> weights = {});
  explicit Dataset(std::shared_ptr<const Contents> contents);

  [[nodiscard]] std::size_t rows() const;
  /// What was detected in the files, a sentence for each.
  [[nodiscard]] const std::vector<std::string>& notes() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;

  /// For the library's own use.
  [[nodiscard]] const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

/// Reads training data: CSV, xlsx, Parquet, Arrow, ARFF, LIBSVM, npy, npz or IDX, plain or
/// compressed. "-" is standard input.
[[nodiscard]] Dataset read_dataset(const std::filesystem::path& path,
                                   const ReadOptions& options = {});

/// Reads test data with the columns of `training`. The options on columns do not apply.
[[nodiscard]] Dataset read_dataset(const std::filesystem::path& path, const Dataset& training,
                                   const ReadOptions& options = {});

}  // namespace rankstream
