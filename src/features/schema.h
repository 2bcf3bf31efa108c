#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "core/message.h"
#include "core/names.h"
#include "rankstream/dialect.h"
#include "table/row_reader.h"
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
  bool literal = false;       ///< Nor this: texts such as NA are categories, and not gaps.
  bool null_is_none = false;  ///< Nor this: it had the category None, and no gap.
};

/// The least and the greatest of a column's training values.
struct Extent {
  double lowest = 0;
  double highest = 0;
};

/// The columns of a training table, and what each is for.
struct Schema {
  bool named = false;
  std::vector<Field> fields = {};
  std::vector<std::size_t> inputs = {};        ///< Positions in `fields`.
  std::vector<std::size_t> targets = {};       ///< Likewise; empty if they came in another table.
  std::vector<std::string> target_names = {};  ///< One for each target, wherever it came from.
  Kind target_kind = Kind::number;
  Dialect spelling =
      {};  ///< The user's `decimal`, `date_order` and `missing`, and any `index_base`.
  std::vector<std::size_t> places = {};  ///< Of the fields, as in Table::places.
  bool numbered = false;                 ///< As in Table.
  bool literal_target = false;           ///< As in Field.
  double first_filled =
      0;  ///< If a LIBSVM file's base is not known: the share of rows that use index 1.
  std::vector<table::Fence> fences = {};  ///< Their columns are positions in `inputs`.
  std::vector<Extent> extents = {};       ///< One for each input, or none.
  std::vector<double> means = {};  ///< Likewise. They show how a LIBSVM file counts its columns.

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

/// "pose" for "pose[3]", which is how an entry of a vector is named; else empty.
[[nodiscard]] std::string_view vector_name(std::string_view name);

/// Some of the names of a table's columns, for a message.
[[nodiscard]] std::string name_list(const Table& table);

/// The columns that `choice` names: by header, by number from 1, or as a list or range of those.
/// After a NUL, a number is never taken for a header. Columns of a sparse table that have no entry
/// may be `absent`.
[[nodiscard]] std::vector<std::size_t> find_columns(const Table& table, const std::string& choice,
                                                    const Message& option);

}  // namespace features
}  // namespace rankstream
