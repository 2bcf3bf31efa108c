#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/date.h"
#include "io/number.h"
#include "table/column_state.h"
#include "table/distinct.h"

namespace rankstream::table {

/// Reads the cells of one column under its assumption, and tallies what they show.
class ColumnReader {
 public:
  /// `level_room` are the bytes that are left for the distinct texts of all columns. A column that
  /// is not `wanted` is given up at its first word.
  ColumnReader(const Dialect& dialect, ColumnState& state, bool wanted, std::size_t& level_room);

  /// The cell's number, its date in days, or the index of its text; NaN if it is missing.
  double read(std::string_view cell, std::size_t line) {
    // Once a column has shown its numbers and its mark, more of the same are no news.
    if (quick_) {
      std::size_t places = 0;
      if (const double value = io::parse_short_number(cell, quick_mark_, places);
          !std::isnan(value)) {
        ++seen_.numbers.count;
        seen_.forms.add(cell, places);
        return value;
      }
    }
    return assumed_.text ? read_text(cell, line) : read_value(trim(cell), line);
  }
  /// The days of a date, by the column's zone.
  double read_moment(const io::Moment& moment);
  /// The days of a number such as 20210131.
  double read_compact(double number, std::size_t line);

  /// Notes those that found no room in `remarks`.
  [[nodiscard]] std::vector<std::string> list_levels(Remarks& remarks) const;

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const {
      return std::hash<std::string_view>()(text);
    }
  };

  void note_marks(std::string_view cell, std::string_view digits, std::size_t line);
  double read_text(std::string_view cell, std::size_t line);
  double read_value(std::string_view cell, std::size_t line);
  double read_number(std::string_view cell, std::string_view digits, double value,
                     std::size_t line);
  std::optional<double> read_date(std::string_view cell, std::size_t line);
  std::optional<double> read_quantity(std::string_view cell, std::size_t line);
  double read_other(std::string_view cell, std::size_t line);
  double read_marker(std::string_view cell);

  const Dialect& dialect_;
  const ColumnState& state_;
  Assumption assumed_;
  Tally& seen_;
  bool wanted_;
  bool quick_ = false;
  char quick_mark_ = 0;
  std::vector<double> codes_;  ///< Numbers that mean no value.

  std::size_t& level_room_;
  std::size_t unlisted_ = 0;
  DistinctCount unlisted_levels_;
  std::size_t listed_bytes_ = 0;
  std::size_t unlisted_bytes_ = 0;
  std::optional<std::size_t> stranger_;  ///< The code of the texts that the rule does not know.
  std::unordered_map<std::string, std::size_t, Hash, std::equal_to<>> levels_;
  /// Levels seen lately, by their length and ends. Hashing every cell would halve the speed.
  std::vector<const decltype(levels_)::value_type*> recent_;
};

}  // namespace rankstream::table
