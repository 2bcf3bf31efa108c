#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "core/message.h"
#include "core/names.h"
#include "core/warnings.h"
#include "rankstream/dialect.h"
#include "table/table.h"

namespace rankstream {

RANKSTREAM_NAMES(table::Kind, "number", "date", "text");

namespace features {

using table::Kind;
using table::Table;

struct Field {
  std::string name = {};
  Kind kind = Kind::number;
  double typical = 0;  ///< The size of its numbers in training, if known. It is not saved.
  std::function<bool(std::string_view)> knows = {};  ///< Nor this: whether a text is a category.
};

/// The columns of a training table, and what each is for.
struct Schema {
  bool named = false;
  std::vector<Field> fields = {};
  std::vector<std::size_t> inputs = {};        ///< Positions in `fields`.
  std::vector<std::size_t> targets = {};       ///< Likewise; empty if they came in another table.
  std::vector<std::string> target_names = {};  ///< One for each target, wherever it came from.
  Kind target_kind = Kind::number;
  Dialect spelling = {};  ///< The `decimal`, `date_order` and `missing` that the user gave.
  std::vector<std::size_t> places = {};  ///< Of the fields, as in Table::places.

  [[nodiscard]] std::size_t place_of(std::size_t field) const {
    return places.empty() ? field : places[field];
  }
  [[nodiscard]] std::size_t width() const {
    return places.empty() ? fields.size() : places.back() + 1;
  }

  /// The field's name, or "column 3".
  [[nodiscard]] std::string field_name(std::size_t field) const;
};

inline constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

/// Where the columns of a schema lie in another table.
struct Match {
  std::vector<std::size_t> inputs = {};   ///< One for each input, or `absent`.
  std::vector<std::size_t> targets = {};  ///< Empty unless all are there.
};

/// Matches by name if both have names, and else by position.
[[nodiscard]] Match match_columns(const Schema& schema, const Table& table);

/// Refuses a table that lacks an input or whose cells cannot be used for it. An input that a sparse
/// table never mentions is zero throughout, and stays `absent`.
void require_inputs(const Schema& schema, const Table& table, const Match& match);

/// Warns of a LIBSVM file that does not show whether its indices start at 0 or at 1.
void warn_of_index_base(const Schema& schema, const Table& table, Warnings& warnings);

/// The columns that `choice` names: by header, by number from 1, or as a list or range of those.
/// After a NUL, a number is never taken for a header. Columns of a sparse table that have no entry
/// may be `absent`.
[[nodiscard]] std::vector<std::size_t> find_columns(const Table& table, const std::string& choice,
                                                    const Message& option);

}  // namespace features
}  // namespace rankstream
