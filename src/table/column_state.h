#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "table/request.h"

namespace rankstream::table {

/// What the source says about the texts of a column.
enum class Typing {
  none,      ///< Nothing, as in CSV.
  text,      ///< They are texts by their type. Whole numbers among them are codes.
  nullable,  ///< Likewise, and the source has its own way to mark a gap.
};

/// What a format knows of a column before its cells are read.
struct SourceColumn {
  std::string name = {};
  Typing typing = Typing::none;
  std::optional<Kind> kind = {};  ///< If the format declares it. A rule comes first.
  std::optional<DateOrder> date_order = {};
  std::size_t length = 0;  ///< Of the vector in each cell, or 0.
  bool has_lists = false;  ///< The vectors are lists by their type, and not texts that look so.
  std::optional<CellType> type = {};  ///< If the format has types.
};

/// How often something was seen, and where first.
struct Sighting {
  std::size_t count = 0;
  std::size_t line = 0;
  std::string cell;

  void add(std::string_view text, std::size_t at) {
    if (count++ > 0) return;
    line = at;
    cell = text;
  }
  explicit operator bool() const { return count > 0; }
};

/// The shapes in which numbers were written. Every cell passes here, so it is one word.
class Forms {
 public:
  /// `places` is below 16.
  void add(std::string_view cell, std::size_t places) {
    const std::size_t ending = cell.back() == '0' ? 16 : 0;
    const std::size_t start = places + static_cast<unsigned char>(cell[0] - '0') == 0 ? 48 : 32;
    bits_ |= 1ULL << (ending + places) | 1ULL << (start + cell.size() % 16);
  }
  [[nodiscard]] bool has_leading_zeros() const { return bits_ >> 50U != 0; }
  /// Whether one number may have had two spellings, like 3.1 and 3.10, or 7 and 007.
  [[nodiscard]] bool allow_twins() const {
    const auto kinds = [&](unsigned first, unsigned mask) {
      return std::popcount((bits_ >> first | bits_ >> (first + 16)) & mask);
    };
    return ((bits_ & 0xFFFC'0000) != 0 && kinds(0, 0xFFFE) > 1) ||
           (has_leading_zeros() && kinds(32, 0xFFFF) > 1);
  }

 private:
  /// 16 bits each: the counts of decimals without and with a last 0, and the lengths without and
  /// with a first 0.
  std::uint64_t bits_ = 0;
};

/// What one pass saw in a column.
struct Tally {
  Forms forms;
  Sighting numbers;
  Sighting dates;
  Sighting words;
  Sighting infinite;
  Sighting placeholders;  ///< Such as "-" or "none": gaps among numbers, else categories.
  Sighting units;         ///< Numbers with the `unit`.
  Sighting bounds;        ///< Numbers such as <0.6.
  Sighting sure_mark;     ///< Numbers that only the assumed decimal mark can read.
  Sighting other_mark;    ///< Numbers that only the other one can.
  std::array<Sighting, 2> either_mark;  ///< Such as 1.234, and such as 1,234.
  Sighting sure_order;
  Sighting other_order;
  Sighting either_order;
  Sighting year_or_day;           ///< Dates such as 24-09-18.
  std::size_t truths = 0;         ///< They count among the words too.
  std::size_t whole_numbers = 0;  ///< Among texts by their type.
  bool grouped = false;           ///< One had thousands marks.
  bool long_integers = false;     ///< One had more digits than a double holds.
  bool has_empty = false;
  bool has_clock_times = false;  ///< Dates without a zone.
  std::string marker;            ///< The first text, such as NA, that was taken for a gap.
  std::string unit;
  /// The rows of each value and spelling, if they are counted. It stops once `is_varied`.
  std::map<std::pair<double, std::string>, std::size_t> spellings;
  /// For each day and offset from UTC, the earliest clock time.
  std::map<std::pair<double, double>, double> offsets;

  /// Whether there are too many spellings for labels. Those like 007 could not be rebuilt.
  [[nodiscard]] bool is_varied() const {
    return spellings.size() >= (forms.has_leading_zeros() ? 20'000 : 2000);
  }
  [[nodiscard]] std::size_t values() const {
    return numbers.count + dates.count + other_mark.count + other_order.count;
  }
};

/// How a pass reads a column. If that changes, the pass is repeated.
struct Assumption {
  bool text = false;
  bool literal = false;  ///< As in Reading, like `compact`.
  bool compact = false;
  bool zoned = false;    ///< A date without a zone is in the reading's.
  bool counted = false;  ///< Its spellings are.
  char decimal = '.';
  DateOrder order = DateOrder::day_first;

  bool operator==(const Assumption&) const = default;
};

/// A column while it is read.
struct ColumnState {
  SourceColumn source = {};
  ColumnRule rule = {};
  std::size_t index = 0;          ///< In the table.
  std::optional<Kind> kind = {};  ///< The rule's, or else the source's.
  Assumption assumed = {};
  Tally seen = {};
  Reading reading = {};  ///< The rule's, with what inference adds to it.
  Message problem = {};
  Message doubt = {};

  /// "data.csv, line 4, column 'width': 'wide'".
  [[nodiscard]] std::string place(const Sighting& sighting, const Table& table) const {
    return fmt::format("{}, {} {}, {}: {}", table.source, table.line_word, sighting.line,
                       table.column_name(index), in_quotes(sighting.cell));
  }
};

}  // namespace rankstream::table
