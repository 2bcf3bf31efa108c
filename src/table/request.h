#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/table.h"

namespace rankstream::table {

struct ColumnState;

/// What the caller asks of a column.
struct ColumnRule {
  std::optional<Kind> kind = {};
  SharedReading reading = {};
  bool target = false;     ///< Its spellings are kept, and each of its distinct texts.
  bool must_list = false;  ///< Every distinct text is kept, however many there are.
  /// If set, the texts that it denies are all alike to the caller, and may be given one code.
  std::function<bool(std::string_view)> knows = {};
};

struct Request {
  Dialect dialect = {};
  /// Names and widths that the file is expected to have. They settle doubtful layouts.
  std::vector<std::string> names = {};
  std::vector<std::size_t> widths = {};
  std::vector<std::string> target_names = {};  ///< Those of the model that the rows are for.
  bool answered = false;                       ///< The caller gives an answer for each row.
  /// For text that is not Unicode, unless the dialect names another. If empty, it is detected.
  std::string usual_encoding = {};
  /// The size up to which the file, its text and its cells may each be held in memory.
  std::size_t room = unlimited;
  /// The rows of a binary file are cut into `parts` runs, and only run `part` is brought in.
  std::size_t parts = 1;
  std::size_t part = 0;
  /// Given a table with its columns' names, returns a rule for each column. If cells hold vectors,
  /// it is asked again once their entries are columns.
  std::function<std::vector<ColumnRule>(const Table&)> rules = {};
  /// After each pass over the rows, it decides what the columns without a given kind are. Its last
  /// argument says whether the pass saw every row. Without it, such columns are of no interest.
  std::function<void(const Table&, std::span<ColumnState>, bool)> infer = {};
};

/// Reads one table, as often as it is called.
using TableReader = std::function<Table(const Request&)>;

}  // namespace rankstream::table
