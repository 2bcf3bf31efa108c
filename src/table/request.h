#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rankstream/dialect.h"
#include "table/table.h"

namespace rankstream::table {

/// What the caller already knows about a column.
struct ColumnHint {
  std::optional<Kind> kind = {};
  bool keep_spellings = false;  ///< It is a target.
  // These settle cells that could be read in two ways.
  std::optional<char> decimal = {};
  std::optional<DateOrder> date_order = {};
  double typical = 0;      ///< The usual size of its numbers; 0 if unknown.
  bool must_list = false;  ///< Every distinct text is kept, however many there are.
  /// If set, the texts that it denies are all alike to the caller, and may be given one code.
  std::function<bool(std::string_view)> knows = {};
  bool literal = false;       ///< Texts such as NA are levels, and not gaps.
  bool null_is_none = false;  ///< A null among texts is the level None, which pandas reads as one.
  bool declared = false;      ///< The `kind` is the file's own word, not the caller's.
  bool plain = false;  ///< Without a `kind`, texts are not taken for vectors or truth values.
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
  /// Given a table with its columns' names but no rows, returns a hint for each column. If cells
  /// hold vectors, it is asked again once their entries are columns.
  std::function<std::vector<ColumnHint>(const Table&)> hints = {};
};

/// Reads one table, as often as it is called.
using TableReader = std::function<Table(const Request&)>;

}  // namespace rankstream::table
