#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/column_reader.h"

namespace rankstream::table {

/// The length of the vectors in `cells`; 0 unless all that are not missing are vectors of one
/// length.
[[nodiscard]] std::size_t common_length(std::span<const std::string_view> cells,
                                        const Dialect& dialect);

/// Turns the cells of a table into columns, whatever format they came in. A pass reads them under
/// assumptions, and is repeated if `revise` finds that they call for others.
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
    if (starts_[j + 1] - starts_[j] > 1) return read_vector(j, cell, line, out);
    *out = readers_[j].read(cell, line);
    return out + 1;
  }
  /// Notes a cell that is no vector of the column's length.
  void add_misfit(std::size_t j, std::size_t line);
  /// Returns whether any assumption changed. `whole` says that the pass saw every row.
  bool revise(bool whole);
  /// Repeats `pass` until the assumptions are settled, and then fills in the table's columns.
  void settle(const std::function<void()>& pass);

  [[nodiscard]] ColumnState& state(std::size_t j) { return states_[j]; }
  [[nodiscard]] ColumnReader& reader(std::size_t j) { return readers_[j]; }
  [[nodiscard]] bool is_text(std::size_t j) const { return states_[j].assumed.text; }
  /// The table's columns that the source columns `fields` become.
  [[nodiscard]] Range columns_of(Range fields) const {
    return {starts_[fields.first], starts_[fields.end()] - starts_[fields.first]};
  }
  /// What the cells showed of their spelling, in a few words each.
  [[nodiscard]] const std::vector<std::string>& habits() const { return habits_; }

 private:
  void lay_out();
  void ask_for_rules();
  void finish(std::size_t j);
  double* read_vector(std::size_t j, std::string_view cell, std::size_t line, double* out);

  char separator_;
  const Request& request_;
  Table& table_;
  std::vector<std::size_t> starts_;
  std::vector<ColumnState> states_;
  std::vector<ColumnReader> readers_;
  std::size_t level_room_ = 0;
  std::vector<std::string> habits_;
  std::vector<double> entries_;
};

}  // namespace rankstream::table
