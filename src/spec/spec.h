#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/names.h"
#include "objective/loss.h"
#include "table/row_reader.h"

namespace rankstream {

RANKSTREAM_NAMES(table::Kind, "number", "date", "text");

namespace spec {

using table::Kind;
using table::Table;

struct Field {
  std::string name = {};
  Kind kind = Kind::number;
  table::SharedReading reading = {};
  bool whole = false;  ///< Training found only whole numbers in a sample of it.
};

/// The least and the greatest of a column's training values.
struct Extent {
  double lowest = 0;
  double highest = 0;
};

struct Label {
  std::string text = {};  ///< As training spelled it.
  std::optional<double> number = {};
};

/// What is predicted. A model's outputs are the classes, or (y - offset) * factor. Several labels
/// are 0 or 1, with an offset of 0 and a factor of 1.
struct Target {
  Task task = Task::regress;
  std::vector<std::string> names = {};  ///< One for each column, wherever it came from.
  Kind kind = Kind::number;
  table::SharedReading reading = {};
  std::vector<Label> classes = {};
  table::CellType type = table::CellType::number;  ///< Of the classes.
  std::vector<double> offset = {};
  std::vector<double> factor = {};
  /// For each of several labels, how its "no" and its "yes" were spelled.
  std::vector<std::array<std::string, 2>> answers = {};
  std::size_t positive = 1;  ///< Of two classes.
  /// If its link is exp, the outputs are logarithms of those above.
  Loss loss = {};
  bool loss_given = false;
  std::vector<Extent> limits = {};  ///< None, or for each number the range that answers keep to.

  [[nodiscard]] Activation link() const;

  [[nodiscard]] std::size_t outputs() const {
    return classes.empty() ? offset.size() : classes.size();
  }
  /// The labels of the classes, or else a name for each target.
  [[nodiscard]] std::vector<std::string> output_names() const;
};

/// All that training settled about the columns of its table. New rows are read by it alone.
struct DataSpec {
  bool named = false;
  bool numbered = false;  ///< As in Table.
  std::vector<Field> fields = {};
  std::vector<std::size_t> places = {};   ///< Of the fields, as in Table::places.
  std::vector<std::size_t> inputs = {};   ///< Positions in `fields`.
  std::vector<std::size_t> targets = {};  ///< Likewise; empty if they came in another table.
  Target target = {};
  std::size_t weights = absent;  ///< The field that gave the rows' weights.
  /// The field of an input that no member sees. They learn the targets for a unit of it.
  std::size_t exposure = absent;
  /// By field: 1 if the answer, or the positive class, never falls as it rises. -1 for the reverse.
  std::map<std::size_t, int> directions = {};

  std::optional<std::vector<std::string>> missing = {};  ///< As in Dialect.
  std::string encoding = {};                             ///< As in Table.
  std::optional<std::size_t> index_base = {};
  double first_filled =
      0;  ///< If a LIBSVM file's base is not known: the share of rows that use index 1.

  std::vector<table::Fence> fences = {};  ///< Their columns are positions in `inputs`.
  std::vector<Extent> extents = {};       ///< One for each input, or none.
  std::vector<double> means = {};  ///< Likewise. They show how a LIBSVM file counts its columns.

  bool checks_layout = true;  ///< If not, rows without names take the first layout of their width.
  // These three rule what training makes of the columns, and are not saved.
  bool keeps_case = true;     ///< Common levels that differ only in case stay apart.
  bool guarded = true;        ///< Gaps get features of their own, and wild values get fences.
  bool spares_common = true;  ///< No fence shuts out a common value.

  [[nodiscard]] const Field& input(std::size_t i) const { return fields[inputs[i]]; }
  /// A field's position among the inputs, or `absent`.
  [[nodiscard]] std::size_t input_of(std::size_t field) const;
  /// As in `directions`, or 0.
  [[nodiscard]] int direction(std::size_t field) const;
  /// Whether the user gave the field a part that needs its numbers as they are.
  [[nodiscard]] bool has_role(std::size_t field) const {
    return field == exposure || directions.contains(field);
  }
  [[nodiscard]] std::size_t place_of(std::size_t field) const {
    return places.empty() ? field : places[field];
  }
  [[nodiscard]] std::size_t width() const {
    return places.empty() ? fields.size() : places.back() + 1;
  }
  /// The field's name, or "column 3".
  [[nodiscard]] std::string field_name(std::size_t field) const;
  [[nodiscard]] std::string input_name(std::size_t i) const { return field_name(inputs[i]); }
  /// The fences, on a table's `columns` of the inputs.
  [[nodiscard]] std::vector<table::Fence> fences_on(const std::vector<std::size_t>& columns) const;
};

/// For unnamed numbers, taken as they are. Its classes are 0, 1, 2, ...
[[nodiscard]] DataSpec numeric_spec(std::size_t inputs, std::size_t outputs, Task task);

}  // namespace spec

}  // namespace rankstream
