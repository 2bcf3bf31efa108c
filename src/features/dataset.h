#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.h"
#include "features/schema.h"
#include "rankstream/dataset.h"

namespace rankstream {

struct Dataset::Contents {
  features::Table table;
  std::optional<features::Table> labels;  ///< The targets, if they are not in `table`.
  features::Schema schema;                ///< Of `table`.
  std::vector<std::size_t> kept;          ///< Columns never to be taken for identifiers.
  std::vector<double> weights;            ///< Empty, or one for each row.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  bool from_file = false;
  std::optional<std::size_t> memory_limit;
};

namespace features {

/// The columns that hold a data set's targets; none if it has no targets.
struct TargetColumns {
  const Table* table = nullptr;
  std::vector<std::size_t> columns = {};
};

/// `in_table` are the target columns to use if there is no separate table of labels.
[[nodiscard]] TargetColumns target_columns(const Dataset::Contents& data,
                                           const std::vector<std::size_t>& in_table);

struct Roles {
  std::vector<std::size_t> targets = {};
  std::vector<std::size_t> ignored = {};
  std::vector<std::size_t> kept = {};
  std::vector<std::size_t> categorical = {};
  std::optional<std::size_t> weights = {};
};

/// With `need_target`, the last column is the target unless another is named or the rows are
/// `labelled` by a second table.
[[nodiscard]] Roles assign_roles(const Table& table, const ReadOptions& options, bool labelled,
                                 bool need_target);
[[nodiscard]] Dataset assemble(Dataset::Contents data, const Roles& roles);

/// A data set of tables in memory. Of the options, the columns' roles apply. Without `labels`, only
/// the columns that they name are targets.
[[nodiscard]] Dataset from_tables(Table table, std::optional<Table> labels,
                                  const ReadOptions& options, std::span<const double> weights);

/// The same data, in which a sparse table holds even the columns that have no entry.
[[nodiscard]] Dataset with_every_column(const Dataset& data);

/// rankstream::read_dataset for one of several processes, which all read the same file.
[[nodiscard]] Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                                    Communicator& processes);

/// Columns that are passed through beside the answers.
struct CopiedColumns {
  std::vector<std::string> choices = {};
  Table table =
      {};  ///< A second reading of the rows, in which those columns are as they were written.
  std::vector<std::size_t> columns = {};

  [[nodiscard]] std::string cell(std::size_t row, std::size_t k) const;
};

/// Reads a file whose columns should be those of `schema`. With `answered`, each row is owed an
/// answer. `copied` comes with its choices, and is filled in.
[[nodiscard]] Dataset read_like(const std::filesystem::path& path, const Schema& schema,
                                const ReadOptions& options, bool answered, Communicator& processes,
                                CopiedColumns* copied = nullptr);

}  // namespace features
}  // namespace rankstream
