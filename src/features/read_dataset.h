#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/communicator.h"
#include "features/dataset.h"
#include "table/request.h"

namespace rankstream::features {

/// rankstream::read_dataset for one of several processes, which all read the same file.
[[nodiscard]] Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                                    Communicator& processes);

/// Columns that are passed through beside the answers.
struct CopiedColumns {
  std::vector<std::string> choices = {};
  Table table = {};  ///< A second reading of the rows, with those columns as they were written.
  std::vector<std::size_t> columns = {};

  [[nodiscard]] std::string cell(std::size_t row, std::size_t k) const;
};

/// Reads a file whose columns should be those of `schema`. With `answered`, each row is owed an
/// answer. `copied` comes with its choices, and is filled in.
[[nodiscard]] Dataset read_like(const std::filesystem::path& path, const Schema& schema,
                                const ReadOptions& options, bool answered, Communicator& processes,
                                CopiedColumns* copied = nullptr);

/// Rows that a caller holds. Their columns are typed like those of a file.
struct HeldRows {
  std::function<Table(const table::Request&)> read = {};  ///< It may be called several times.
  std::optional<Table> labels = {};
  std::vector<double> weights = {};
};

[[nodiscard]] Dataset take_training(const HeldRows& rows, const ReadOptions& options);
[[nodiscard]] Dataset take_like(const HeldRows& rows, const Schema& schema, const Dialect& dialect);

}  // namespace rankstream::features
