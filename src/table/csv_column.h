#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/text.h"
#include "io/number.h"
#include "table/csv_cell.h"
#include "table/distinct.h"
#include "table/request.h"

namespace rankstream::table {

/// How the cells of a column are turned into numbers.
struct Reading {
  bool as_text = false;
  char decimal = '.';
  DateOrder order = DateOrder::day_first;
  bool literal = false;  ///< As in ColumnHint.

  bool operator==(const Reading&) const = default;
};

/// The conventions that the file shows beyond doubt, which settle columns that show none.
struct Conventions {
  bool points = false;
  bool commas = false;
  bool days_first = false;
  bool months_first = false;
};

/// What the source says about the texts of a column.
enum class Typing {
  none,      ///< Nothing, as in CSV.
  text,      ///< They are texts by their type. Whole numbers among them are codes.
  nullable,  ///< Likewise, and the source has its own way to mark a gap.
};

/// Reads one column under an assumed Reading, and gathers the evidence on whether it was right.
class ColumnReader {
 public:
  ColumnReader(const ColumnReader&) = delete;
  ColumnReader(ColumnReader&&) = default;
  /// `level_room` are the bytes that are left for the distinct texts of all columns.
  ColumnReader(const Dialect& dialect, ColumnHint hint, Typing typing, Reading reading,
               std::size_t& level_room)
      : dialect_(&dialect),
        level_room_(&level_room),
        hint_(std::move(hint)),
        typing_(typing),
        reading_(reading),
        codes_(missing_codes(dialect)),
        quick_(!reading.as_text && !hint_.keep_spellings && !dialect.missing &&
               typing == Typing::none) {}

  /// The cell's number, its date in days, or the index of its text; NaN if it is missing.
  double read(std::string_view cell, std::size_t line) {
    // Once a column has shown its numbers and its mark, more of the same are no news.
    if (quick_ && numbers_.count > 0) {
      if (const double value = io::parse_short_number(cell, quick_mark_); !std::isnan(value)) {
        ++numbers_.count;
        return value;
      }
    }
    return reading_.as_text ? read_text(cell, line) : read_value(trim(cell), line);
  }

  void add_habits(Conventions& conventions) const;
  /// The reading that the cells so far call for.
  [[nodiscard]] Reading best_reading(const Conventions& conventions, char separator) const;
  /// Fills in column `index` of `table`, once the reading is settled.
  void finish(const Conventions& conventions, char separator, Table& table, std::size_t index);
  /// Why the cells so far cannot all be numbers or dates, if they cannot.
  [[nodiscard]] Message problem(const Conventions& conventions, char separator, const Table& table,
                                std::size_t index) const;
  /// How many cells were numbers or dates, in any spelling.
  [[nodiscard]] std::size_t value_count() const {
    return numbers_.count + dates_.count + other_mark_.count + other_order_.count;
  }
  /// Whether cells were read with thousands marks that could have been decimal marks.
  [[nodiscard]] bool saw_thousands() const { return grouped_.count > 0; }

 private:
  // How often something was seen, and where first.
  struct Sighting {
    std::size_t count = 0;
    std::size_t line = 0;
    std::string cell;

    void add(std::string_view text, std::size_t at) {
      if (count++ > 0) return;
      line = at;
      cell = text;
    }
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const {
      return std::hash<std::string_view>()(text);
    }
  };

  double read_text(std::string_view cell, std::size_t line);
  double read_value(std::string_view cell, std::size_t line);
  void note_number(std::string_view cell, double value, std::size_t line);
  std::optional<double> read_date(std::string_view cell, std::size_t line);
  double read_other(std::string_view cell, std::size_t line);
  [[nodiscard]] std::optional<char> decimal_mark(const Conventions& conventions,
                                                 char separator) const;
  [[nodiscard]] std::optional<DateOrder> date_order(const Conventions& conventions) const;
  [[nodiscard]] bool looks_like_text() const;
  [[nodiscard]] bool has_only_truths() const;
  double read_marker(std::string_view cell);
  [[nodiscard]] static std::string place_of(const Sighting& seen, const Table& table,
                                            std::size_t index);

  const Dialect* dialect_;
  std::size_t* level_room_;
  std::size_t unlisted_ = 0;
  DistinctCount unlisted_levels_;
  std::size_t listed_bytes_ = 0;
  std::size_t unlisted_bytes_ = 0;
  std::optional<std::size_t> stranger_;  ///< The code of the texts that the hint does not know.
  ColumnHint hint_;
  Typing typing_;
  Reading reading_;
  std::vector<double> codes_;  ///< Numbers that mean no value.
  bool quick_;
  char quick_mark_ = 0;
  Sighting numbers_;
  Sighting dates_;
  Sighting words_;
  Sighting infinite_;
  Sighting placeholders_;  ///< Such as "-" or "none": gaps among numbers, else categories.
  Sighting sure_mark_;     ///< Numbers that only the assumed decimal mark can read.
  Sighting other_mark_;    ///< Numbers that only the other one can.
  Sighting either_mark_;   ///< Numbers such as 1.234, seen before any sure one.
  Sighting grouped_;
  Sighting sure_order_;
  Sighting other_order_;
  Sighting either_order_;
  Sighting year_or_day_;    ///< Dates such as 24-09-18.
  std::size_t truths_ = 0;  ///< They count among the words too.
  std::size_t whole_numbers_ = 0;
  bool has_empty_ = false;
  std::string marker_;
  bool long_labels_ = false;
  std::map<double, std::string> spellings_;
  std::unordered_map<std::string, std::size_t, Hash, std::equal_to<>> levels_;
  /// Levels seen lately, by their length and ends. Hashing every cell would halve the speed.
  std::vector<const decltype(levels_)::value_type*> recent_;
};

}  // namespace rankstream::table
