#include "table/read_table.h"

#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "core/text.h"
#include "table/cell_store.h"
#include "table/csv_column.h"
#include "table/csv_layout.h"
#include "table/csv_rows.h"

namespace rankstream::table {
namespace {

std::string separator_name(char separator) {
  switch (separator) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case ' ': return "spaces";
    default: return in_quotes({&separator, 1});
  }
}

std::string line_list(const std::vector<std::size_t>& lines) {
  std::vector<std::string> numbers(lines.size());
  std::ranges::transform(lines, numbers.begin(), [](auto line) { return std::to_string(line); });
  return fmt::format("line{} {}", lines.size() == 1 ? "" : "s", some_of(numbers));
}

// Reads the file under assumed readings, and again if the cells call for others. A first pass over
// its start makes a second whole pass rare.
class CsvReader {
 public:
  CsvReader(const io::Bytes& file, const Request& request, const std::string& source)
      : file_(file),
        text_(file.view()),
        dialect_(request.dialect),
        layout_(find_layout(text_, request, source)),
        answered_(request.answered) {
    table_.source = source;
    table_.named = layout_.header_line > 0;
    table_.columns.resize(layout_.width);
    for (std::size_t j = 0; j < layout_.names.size(); ++j)
      table_.columns[j].name = layout_.names[j];
    hints_ = request.hints ? request.hints(table_) : std::vector<ColumnHint>(layout_.width);
    for (const ColumnHint& hint : hints_) {
      readings_.push_back({hint.kind == Kind::text, dialect_.decimal.value_or('.'),
                           dialect_.date_order.value_or(DateOrder::day_first)});
    }
  }

  Table read() && {
    if (text_.size() > mebibyte) {
      scan(mebibyte / 8);
      revise(/*whole=*/false);
    }
    constexpr int most_passes = 3;
    for (int pass = 1;; ++pass) {
      scan(text_.size());
      if (!revise(/*whole=*/true) || pass == most_passes) break;
    }
    require_shape(table_.rows(), layout_.width, table_.source);
    describe();
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      columns_[j].finish(conventions_, layout_.separator, table_, j);
    }
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::size_t expected_cells(std::size_t bytes) const {
    if (bytes > file_.room()) return bytes;
    std::size_t lines = 0;
    for (std::string_view rest = text_.substr(0, bytes); !rest.empty(); take_line(rest)) ++lines;
    return std::min(lines * layout_.width, bytes + 1);
  }

  void scan(std::size_t bytes) {
    columns_.clear();
    level_room_ = std::max(file_.room() / 2, 4 * mebibyte);
    for (std::size_t j = 0; j < layout_.width; ++j) {
      columns_.emplace_back(dialect_, hints_[j], readings_[j], level_room_);
    }
    table_.owner.reset();
    table_.stored.reset();
    table_.lines = {};
    CellStore store(expected_cells(bytes), file_.room());
    std::vector<double> values(layout_.width);
    DataRows rows(text_, layout_, dialect_, table_.source);
    while (const io::Record* record = rows.next()) {
      if (table_.lines.size() % 64 == 0) Interrupt::poll();
      for (std::size_t j = 0; j < values.size(); ++j) {
        values[j] = columns_[j].read((*record)[j], record->line());
      }
      store.append(values);
      rows.count(values);
      table_.lines.push_back(record->line());
      file_.reached(text_.size() - rows.unread_bytes());
      if (text_.size() - rows.unread_bytes() > bytes) break;
    }
    std::move(store).move_into(table_);
    skipped_ = rows.skipped();
    empty_rows_ = rows.empty_rows();
  }

  // Returns whether any reading changed.
  bool revise(bool whole) {
    conventions_ = {};
    for (const ColumnReader& column : columns_) column.add_habits(conventions_);
    bool changed = false;
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      Reading best = columns_[j].best_reading(conventions_, layout_.separator);
      // Text is never taken back, so part of a file can only prove it for a column of words alone.
      if (!whole && columns_[j].value_count() > 0) best.as_text = readings_[j].as_text;
      changed = changed || best != readings_[j];
      readings_[j] = best;
    }
    return changed;
  }

  void describe() {
    std::vector<std::string> parts{
        layout_.width > 1 ? "separated by " + separator_name(layout_.separator) : "one column",
        table_.named ? fmt::format("header on line {}", layout_.header_line) : "no header"};
    if (!layout_.skipped_lines.empty())
      parts.push_back(line_list(layout_.skipped_lines) + " skipped");
    if (empty_rows_ > 0) parts.push_back(counted(empty_rows_, "empty row") + " skipped");
    if (conventions_.commas || dialect_.decimal == ',') parts.emplace_back("decimal commas");
    if (std::ranges::any_of(columns_, &ColumnReader::saw_thousands)) {
      parts.emplace_back("thousands marks");
    }
    if (conventions_.days_first) parts.emplace_back("dates with the day first");
    if (conventions_.months_first) parts.emplace_back("dates with the month first");
    table_.description = fmt::format("CSV, {}", fmt::join(parts, ", "));
    const bool gapped =
        table_.lines[table_.rows() - 1] - table_.lines[0] >= table_.rows() + skipped_.size();
    if (answered_ && empty_rows_ > 0 && gapped) {
      table_.warnings.push_back(fmt::format(
          "{}: empty rows get no answer, so the answers follow the other rows.", table_.source));
    }
    if (!skipped_.empty()) {
      table_.warnings.push_back(
          fmt::format("{}: skipped {}: comments, repeated headers, totals or notes are not data.",
                      table_.source, line_list(skipped_)));
    }
  }

  const io::Bytes& file_;
  std::string_view text_;
  const Dialect& dialect_;
  Layout layout_;
  bool answered_;
  Table table_;
  std::vector<ColumnHint> hints_;
  std::vector<Reading> readings_;
  std::vector<ColumnReader> columns_;
  std::size_t level_room_ = 0;
  Conventions conventions_;
  std::vector<std::size_t> skipped_;
  std::size_t empty_rows_ = 0;
};

}  // namespace

Table read_csv(const io::Bytes& text, const Request& request, const std::string& source) {
  return CsvReader(text, request, source).read();
}

}  // namespace rankstream::table
