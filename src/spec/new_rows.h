#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/dataset.h"
#include "spec/match.h"

/// Reading new rows by a spec. Only the layout of their file is detected.
namespace rankstream::spec {

/// For each input of a model, whether a text is one of its levels. It may be empty, as may each.
using KnownLevels = std::vector<std::function<bool(std::string_view)>>;

/// What new rows are read for.
struct Purpose {
  const DataSpec& spec;
  bool answered = false;  ///< Each row is owed an answer.
  KnownLevels known = {};
};

/// The rules for a table's columns that follow from a spec.
[[nodiscard]] std::vector<table::ColumnRule> rules_for(const Purpose& purpose, const Table& table,
                                                       const Match& match);
[[nodiscard]] table::ColumnRule target_rule(const Target& target);

/// Columns that are passed through beside the answers.
struct CopiedColumns {
  std::vector<std::string> choices = {};
  Table table = {};  ///< A second reading of the rows, with those columns as they were written.
  std::vector<std::size_t> columns = {};

  [[nodiscard]] std::string cell(std::size_t row, std::size_t k) const;
};

/// Reads rows as the spec says. Of the options, only the dialect and the memory limit apply.
/// `copied` comes with its choices, and is filled in.
[[nodiscard]] Dataset read_like(const Source& source, const Purpose& purpose,
                                const ReadOptions& options, Communicator& processes,
                                CopiedColumns* copied = nullptr);
[[nodiscard]] Dataset read_like(const std::filesystem::path& path, const Purpose& purpose,
                                const ReadOptions& options, Communicator& processes,
                                CopiedColumns* copied = nullptr);

/// The same data, read again if it was read otherwise than `spec` says.
[[nodiscard]] Dataset conform(const Dataset& data, const DataSpec& spec, Communicator& processes);

}  // namespace rankstream::spec
