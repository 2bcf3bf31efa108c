#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv_records.h"
#include "table/csv_layout.h"

namespace rankstream::table {

/// The lines among a table's rows that are no ordinary rows.
struct OtherLines {
  std::vector<std::size_t> skipped;
  std::vector<std::size_t> doubtful;  ///< They look like totals or notes, but are kept.
  std::size_t empty = 0;
  std::size_t first_empty = 0;  ///< Of those that may be rows whose cells are all missing; or 0.
};

/// The rows of a table, without the comments, repeated headers and footers among them. Rows whose
/// cells are all missing count only if each row is owed an answer.
class DataRows : Immovable {
 public:
  DataRows(std::string_view text, const Layout& layout, const Request& request, const Table& table);

  /// Null at the end. A row of another width is refused.
  const io::Record* next();
  /// Takes the numbers of the last row, by which a row of totals is later known.
  void count(std::span<const double> values);

  [[nodiscard]] const OtherLines& others() const { return others_; }
  [[nodiscard]] std::size_t unread_bytes() const { return reader_.unread_bytes(); }

 private:
  enum class Verdict { row, doubtful, skipped };

  struct EmptyRow {
    std::size_t line;
    bool blank;  ///< It has not even separators.
  };

  const io::Record* next_filled();
  void note_empty(const io::Record& record);
  [[nodiscard]] Verdict judge();
  [[nodiscard]] bool fits() const;
  [[nodiscard]] bool is_comment() const;
  [[nodiscard]] bool repeats_header() const;
  // How many of a line's cells are numbers or words, and how many show their column's sum or mean.
  struct Likeness {
    std::size_t numbers = 0;
    std::size_t words = 0;
    std::size_t sums = 0;
    std::size_t means = 0;
    double excess = 0;  // The most that a sum is of the largest cell above it.
  };
  [[nodiscard]] Likeness compare_with_rows_above() const;
  [[nodiscard]] Verdict judge_total() const;
  [[nodiscard]] Verdict judge_note() const;
  [[noreturn]] void refuse_width(const io::Record& record) const;

  const Layout& layout_;
  const Dialect& dialect_;
  bool answered_;
  const Table& table_;
  io::RecordReader reader_;
  std::size_t footer_bytes_;  ///< The size of the last few lines.
  std::array<io::Record, 2> records_;
  io::Record* current_ = &records_.front();
  io::Record* ahead_ = &records_.back();
  OtherLines others_;
  std::size_t first_empty_ = 0;
  std::deque<EmptyRow> empty_rows_;  ///< Read, and still to be given.
  io::Record empty_;
  const io::Record* filled_ = nullptr;  ///< It waits for the empty rows above it.
  std::function<void(const io::Record&)> on_empty_ = std::bind_front(&DataRows::note_empty, this);
  bool has_ahead_;
  std::optional<io::Record> note_;
  std::size_t rows_ = 0;
  std::vector<double> sums_;
  std::vector<double> peaks_;
  bool below_total_ = false;  ///< No row has come since a total.
};

}  // namespace rankstream::table
