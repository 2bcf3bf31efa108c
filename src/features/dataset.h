#pragma once

#include <cstddef>
#include <functional>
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
  /// If set, reads the table again with the kinds of a model's inputs. With an empty schema, it
  /// types training columns as the first release did.
  std::function<Dataset(const features::Schema&, Communicator&)> reread;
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

/// Refuses weights that are not one for each row, finite and not negative.
void check_weights(const Dataset::Contents& data, std::optional<std::size_t> column = {});

/// A data set of tables in memory. Of the options, the columns' roles apply. Without `labels`, only
/// the columns that they name are targets.
[[nodiscard]] Dataset from_tables(Table table, std::optional<Table> labels,
                                  const ReadOptions& options, std::span<const double> weights);

/// The same data, in which a sparse table holds even the columns that have no entry.
[[nodiscard]] Dataset with_every_column(const Dataset& data);

}  // namespace features
}  // namespace rankstream
