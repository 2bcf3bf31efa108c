#include "formats/csv.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "core/text.h"
#include "formats/cell_store.h"
#include "formats/csv_cell.h"
#include "formats/csv_column.h"
#include "formats/csv_layout.h"
#include "formats/limits.h"
#include "formats/records.h"
#include "formats/unicode.h"

namespace rankstream::formats {
namespace {

// The rows of the table, without the comments, repeated headers and footers among them.
class DataRows {
 public:
  DataRows(std::string_view text, const Layout& layout, const Dialect& dialect,
           std::string_view source)
      : layout_(layout),
        dialect_(dialect),
        source_(source),
        reader_(text, layout.separator, layout.first_line - 1, source),
        has_ahead_(reader_.next(*ahead_)) {}

  const Record* next() {
    while (has_ahead_) {
      std::swap(current_, ahead_);
      has_ahead_ = reader_.next(*ahead_);
      if (is_comment() || repeats_header() || is_total()) {
        skipped_.push_back(current_->line());
      } else if (is_note()) {
        if (!note_) note_ = *current_;
        skipped_.push_back(current_->line());
      } else {
        if (note_) refuse_width(*note_);  // Notes stand below the table, not in it.
        if (!fits()) refuse_width(*current_);
        return current_;
      }
    }
    return nullptr;
  }

  [[nodiscard]] const std::vector<std::size_t>& skipped() const { return skipped_; }
  [[nodiscard]] std::size_t empty_rows() const { return reader_.empty_rows(); }
  [[nodiscard]] std::size_t unread_bytes() const { return reader_.unread_bytes(); }

 private:
  [[nodiscard]] bool fits() const {
    return current_->size() == layout_.width ||
           (current_->size() > layout_.width && current_->extent() <= layout_.width);
  }

  [[nodiscard]] bool is_comment() const {
    return ((*current_)[0].starts_with('#') || (*current_)[0] == "```") && !fits();
  }

  [[nodiscard]] bool repeats_header() const {
    if (layout_.names.size() < 2) return false;
    for (std::size_t j = layout_.names.size(); j-- > 0;) {
      std::string_view cell = trim((*current_)[j]);
      take_prefix(cell, "\xEF\xBB\xBF");
      if (cell != layout_.names[j]) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_total() const {
    if (layout_.width < 2 || (has_ahead_ && ahead_->extent() > 1)) return false;
    constexpr std::array words{"total",   "totals", "grand total", "sum",
                               "average", "summe",  "gesamt"};
    std::string_view first = trim((*current_)[0]);
    take_suffix(first, ":");
    return current_->line() > layout_.first_line &&
           std::ranges::any_of(words, [&](const char* word) { return same_word(first, word); });
  }

  // A phrase alone on its line, such as "Source: field survey".
  [[nodiscard]] bool is_note() const {
    if (layout_.width < 2 || current_->extent() > 1) return false;
    const std::string_view cell = trim((*current_)[0]);
    return cell.find(' ') != std::string_view::npos && look_of(cell, dialect_) == Look::text &&
           (!fits() || !has_ahead_ || note_);
  }

  [[noreturn]] void refuse_width(const Record& record) const {
    refuse(
        "{}, line {}: has {}, but {} are expected{}. Add or remove cells, and quote any that "
        "contain the separator. If the layout was misjudged, give --separator or --skip-rows.",
        source_, record.line(), counted(record.size(), "cell"), layout_.width,
        layout_.header_line > 0 ? fmt::format(" from the header on line {}", layout_.header_line)
                                : "");
  }

  const Layout& layout_;
  const Dialect& dialect_;
  std::string_view source_;
  RecordReader reader_;
  std::array<Record, 2> records_;
  Record* current_ = &records_.front();
  Record* ahead_ = &records_.back();
  bool has_ahead_;
  std::optional<Record> note_;
  std::vector<std::size_t> skipped_;
};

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
  CsvReader(std::string_view text, const Request& request, const std::string& source)
      : text_(text), dialect_(request.dialect), layout_(find_layout(text, request, source)) {
    table_.source = source;
    table_.named = layout_.header_line > 0;
    table_.columns.resize(layout_.width);
    for (std::size_t j = 0; j < layout_.names.size(); ++j)
      table_.columns[j].name = layout_.names[j];
    wishes_ = request.wishes ? request.wishes(table_) : std::vector<Wish>(layout_.width);
    for (const Wish& wish : wishes_) {
      readings_.push_back({wish.kind == Kind::text, dialect_.decimal.value_or('.'),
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
      columns_[j].finish(habits_, layout_.separator, table_, j);
    }
    return std::move(table_);
  }

 private:
  void scan(std::size_t bytes) {
    columns_.clear();
    for (std::size_t j = 0; j < layout_.width; ++j) {
      columns_.emplace_back(dialect_, wishes_[j], readings_[j]);
    }
    table_.owner.reset();
    table_.lines.clear();
    std::size_t lines = 0;
    for (std::string_view rest = text_.substr(0, bytes); !rest.empty(); take_line(rest)) ++lines;
    CellStore store(std::min(lines * layout_.width, bytes + 1));
    table_.lines.reserve(std::min(lines, bytes / layout_.width + 1));
    std::vector<double> values(layout_.width);
    DataRows rows(text_, layout_, dialect_, table_.source);
    while (const Record* record = rows.next()) {
      for (std::size_t j = 0; j < values.size(); ++j) {
        values[j] = columns_[j].read((*record)[j], record->line());
      }
      store.append(values);
      table_.lines.push_back(record->line());
      if (text_.size() - rows.unread_bytes() > bytes) break;
    }
    store.move_into(table_);
    skipped_ = rows.skipped();
    empty_rows_ = rows.empty_rows();
  }

  // Returns whether any reading changed.
  bool revise(bool whole) {
    habits_ = {};
    for (const ColumnReader& column : columns_) column.add_habits(habits_);
    bool changed = false;
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      Reading best = columns_[j].best_reading(habits_, layout_.separator);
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
    if (habits_.commas || dialect_.decimal == ',') parts.emplace_back("decimal commas");
    if (std::ranges::any_of(columns_, &ColumnReader::saw_thousands)) {
      parts.emplace_back("thousands marks");
    }
    if (habits_.days_first) parts.emplace_back("dates with the day first");
    if (habits_.months_first) parts.emplace_back("dates with the month first");
    table_.description = fmt::format("CSV, {}", fmt::join(parts, ", "));
    if (!skipped_.empty()) {
      table_.warnings.push_back(
          fmt::format("{}: skipped {}: comments, repeated headers, totals or notes are not data.",
                      table_.source, line_list(skipped_)));
    }
  }

  std::string_view text_;
  const Dialect& dialect_;
  Layout layout_;
  Table table_;
  std::vector<Wish> wishes_;
  std::vector<Reading> readings_;
  std::vector<ColumnReader> columns_;
  Habits habits_;
  std::vector<std::size_t> skipped_;
  std::size_t empty_rows_ = 0;
};

}  // namespace

Table read_csv(std::string_view text, const Request& request, const std::string& source) {
  return CsvReader(text, request, source).read();
}

}  // namespace rankstream::formats
