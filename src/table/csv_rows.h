#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv_records.h"
#include "table/csv_layout.h"

namespace rankstream::table {

/// The rows of a table, without the comments, repeated headers and footers among them.
class DataRows {
 public:
  DataRows(std::string_view text, const Layout& layout, const Dialect& dialect,
           std::string_view source);

  /// Null at the end. A row of another width is refused.
  const io::Record* next();
  /// Takes the numbers of the last row, by which a row of totals is later known.
  void count(std::span<const double> values);

  [[nodiscard]] const std::vector<std::size_t>& skipped() const { return skipped_; }
  [[nodiscard]] std::size_t empty_rows() const { return reader_.empty_rows(); }
  [[nodiscard]] std::size_t unread_bytes() const { return reader_.unread_bytes(); }

 private:
  [[nodiscard]] bool fits() const;
  [[nodiscard]] bool is_comment() const;
  [[nodiscard]] bool repeats_header() const;
  [[nodiscard]] bool is_total() const;
  [[nodiscard]] bool is_note() const;
  [[noreturn]] void refuse_width(const io::Record& record) const;

  const Layout& layout_;
  const Dialect& dialect_;
  std::string_view source_;
  io::RecordReader reader_;
  std::size_t footer_bytes_;  ///< The size of the last few lines.
  std::array<io::Record, 2> records_;
  io::Record* current_ = &records_.front();
  io::Record* ahead_ = &records_.back();
  bool has_ahead_;
  std::optional<io::Record> note_;
  std::vector<std::size_t> skipped_;
  std::size_t rows_ = 0;
  std::vector<double> sums_;
  std::vector<double> peaks_;
  std::size_t last_total_ = 0;  ///< The value of `rows_` when a total was last skipped.
};

}  // namespace rankstream::table
