#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/communicator.h"
#include "spec/targets.h"
#include "table/request.h"

namespace rankstream {

struct Dataset::Contents {
  table::Table table;
  std::optional<table::Table> labels;    ///< The targets, if they are not in `table`.
  spec::DataSpec spec;                   ///< Of `table`, as far as reading it shows.
  std::vector<std::size_t> kept;         ///< Columns that are never identifiers, and get no fences.
  std::vector<std::size_t> categorical;  ///< Those that the user declared so.
  std::vector<double> weights;           ///< Empty, or one for each row.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  bool from_file = false;
  std::optional<std::size_t> memory_limit;
  /// If set, reads the table again by another spec.
  std::function<Dataset(const spec::DataSpec&, Communicator&)> reread;

  /// `in_table` are the target columns to use if there is no separate table of labels.
  [[nodiscard]] spec::TargetColumns target_columns(const std::vector<std::size_t>& in_table) const;
  [[nodiscard]] spec::TargetColumns target_columns() const { return target_columns(spec.targets); }
};

namespace spec {

/// Describes the table in `data.spec`, and checks it against its labels and weights. Its inputs are
/// all columns but the `targets` and those that are `ignored`.
[[nodiscard]] Dataset assemble(Dataset::Contents data, const std::vector<std::size_t>& targets,
                               const std::vector<std::size_t>& ignored = {},
                               std::optional<std::size_t> weights = {});

/// The same data, in which a sparse table holds even the columns that have no entry.
[[nodiscard]] Dataset with_every_column(const Dataset& data);

/// Where rows come from: a file, or a caller's arrays.
struct Source {
  table::TableReader rows = {};
  table::TableReader labels = {};  ///< May be empty.
  std::vector<double> weights = {};
  std::optional<std::size_t> room = {};  ///< For the table of a file.
};

[[nodiscard]] Source open_source(const std::filesystem::path& path, const ReadOptions& options,
                                 std::size_t room, const Communicator& processes);

/// Reads the rows of a source by `request`, and its labels by `for_labels`.
[[nodiscard]] Dataset::Contents read_source(const Source& source, table::Request request,
                                            const table::ColumnRule& for_labels,
                                            std::optional<std::size_t> memory_limit,
                                            Communicator& processes);

}  // namespace spec

}  // namespace rankstream
