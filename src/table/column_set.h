#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include <optional>

#include "core/immovable.h"
#include "core/thread_pool.h"
#include "table/csv_column.h"

namespace rankstream::table {

/// What a format knows of a column before its cells are read.
struct SourceColumn {
  std::string name = {};
  Typing typing = Typing::none;
  std::optional<Kind> kind = {};  ///< If the format declares it. A hint comes first.
  std::optional<DateOrder> date_order = {};
  std::size_t length = 0;  ///< Of the vector in each cell, or 0.
  bool has_lists = false;  ///< The vectors are lists by their type, and not texts that look so.
};

/// The length of the vectors in `cells`; 0 unless all that are not missing are vectors of one
/// length.
[[nodiscard]] std::size_t common_length(std::span<const std::string_view> cells,
                                        const Dialect& dialect);

/// Types the columns of a table from their texts, whatever format those came in. A pass reads the
/// cells under assumed readings, and is repeated if `revise` finds that they call for others.
class ColumnSet : Immovable {
 public:
  /// Gives `table` its columns, with one for each entry of a vector. `separator` is that of the
  /// cells, which says something about their decimal mark.
  ColumnSet(std::vector<SourceColumn> sources, char separator, const Request& request,
            Table& table);

  /// Starts a pass.
  void restart();
  /// Writes the number of a cell of source column `j`, or those of its vector, and returns their
  /// end.
  double* read(std::size_t j, std::string_view cell, std::size_t line, double* out) {
    if (sources_[j].length > 0) return read_vector(j, cell, line, out);
    *out = readers_[j].read(cell, line);
    return out + 1;
  }
  /// Notes a cell that is no vector of the column's length.
  void add_misfit(std::size_t j, std::size_t line);
  /// Returns whether any reading changed. `whole` says that the pass saw every row.
  bool revise(bool whole);
  /// Repeats `pass` until the readings are settled, and then fills in the table's columns.
  void settle(const std::function<void()>& pass);

  /// Reads the column as text from the next pass on.
  void make_text(std::size_t j);
  [[nodiscard]] const ColumnHint& hint(std::size_t j) const { return hints_[j]; }
  [[nodiscard]] bool is_text(std::size_t j) const { return readings_[j].as_text; }
  /// The table's columns that the source columns `fields` become.
  [[nodiscard]] Range columns_of(Range fields) const {
    return {starts_[fields.first], starts_[fields.end()] - starts_[fields.first]};
  }
  /// What the cells showed of their spelling, in a few words each.
  [[nodiscard]] std::vector<std::string> habits() const;

 private:
  void lay_out();
  [[nodiscard]] std::vector<ColumnHint> ask(const Request& request) const;
  double* read_vector(std::size_t j, std::string_view cell, std::size_t line, double* out);

  std::vector<SourceColumn> sources_;
  char separator_;
  const Dialect& dialect_;
  std::size_t room_;
  Table& table_;
  std::vector<std::size_t> starts_;
  std::vector<ColumnHint> hints_;
  std::vector<Reading> readings_;
  std::vector<ColumnReader> readers_;
  std::size_t level_room_ = 0;
  Conventions conventions_;
  std::vector<double> entries_;
  bool made_text_ = false;
};

}  // namespace rankstream::table
