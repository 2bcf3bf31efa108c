#include "table/csv_rows.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

std::size_t size_of_last_lines(std::string_view text) {
  constexpr int footer_lines = 8;
  std::size_t start = text.find_last_not_of(",;\t| \n");
  for (int line = 0; line < footer_lines && start != std::string_view::npos && start > 0; ++line) {
    start = text.rfind('\n', start - 1);
  }
  return start == std::string_view::npos ? text.size() : text.size() - start;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// Spreadsheets show a sum to a few digits.
bool shows(std::string_view cell, double value) {
  return std::ranges::any_of(std::array{'.', ','}, [&](char mark) {
    const auto number = io::parse_number(cell, mark);
    return number && std::abs(*number - value) <= 0.002 * std::abs(value) + 0.005;
  });
}

}  // namespace

DataRows::DataRows(std::string_view text, const Layout& layout, const Dialect& dialect,
                   std::string_view source)
    : layout_(layout),
      dialect_(dialect),
      source_(source),
      reader_(text, layout.separator, layout.first_line - 1, source),
      footer_bytes_(size_of_last_lines(text)),
      has_ahead_(reader_.next(*ahead_)),
      sums_(layout.width),
      peaks_(layout.width) {}

const io::Record* DataRows::next() {
  while (has_ahead_) {
    std::swap(current_, ahead_);
    has_ahead_ = reader_.next(*ahead_);
    if (is_total()) {
      last_total_ = rows_;
    } else if (is_note() && !is_comment()) {
      if (!note_) note_ = *current_;
    } else if (!is_comment() && !repeats_header()) {
      if (note_) refuse_width(*note_);  // Notes stand below the table, not in it.
      if (!fits()) refuse_width(*current_);
      return current_;
    }
    skipped_.push_back(current_->line());
  }
  return nullptr;
}

void DataRows::count(std::span<const double> values) {
  ++rows_;
  for (std::size_t j = 0; j < values.size(); ++j) {
    const double value = std::isnan(values[j]) ? 0 : values[j];
    sums_[j] += value;
    peaks_[j] = std::max(peaks_[j], std::abs(value));
  }
}

bool DataRows::fits() const {
  return current_->size() == layout_.width ||
         (current_->size() > layout_.width && current_->extent() <= layout_.width);
}

bool DataRows::is_comment() const {
  return !fits() && ((*current_)[0].starts_with('#') || (*current_)[0] == "```");
}

bool DataRows::repeats_header() const {
  if (layout_.names.size() < 2) return false;
  for (std::size_t j = layout_.names.size(); j-- > 0;) {
    std::string_view cell = trim((*current_)[j]);
    take_prefix(cell, "\xEF\xBB\xBF");
    if (cell != layout_.names[j]) return false;
  }
  return true;
}

// "Average" may be a category, so most labels count only beside numbers that bear them out.
bool DataRows::is_total() const {
  if (reader_.unread_bytes() > footer_bytes_ || layout_.width < 2 || rows_ < 2) return false;
  const io::Record& record = *current_;
  std::size_t numbers = 0;
  std::size_t sums = 0;
  std::size_t means = 0;
  bool stands_out = false;
  for (std::size_t j = 0; j < layout_.width; ++j) {
    const std::string_view cell = trim(record[j]);
    if (look_of(cell, dialect_) != Look::value) continue;
    ++numbers;
    means += shows(cell, sums_[j] / static_cast<double>(rows_)) ? 1 : 0;
    if (!shows(cell, sums_[j])) continue;
    ++sums;
    stands_out = stands_out || std::abs(sums_[j]) > 3 * peaks_[j];
  }
  const std::string label = io::fold(record[0]);
  const std::string word = label.substr(0, label.find_first_of(" :(."));
  const bool last = !has_ahead_ || ahead_->extent() == 1;
  const bool summed = stands_out && sums == numbers;
  if (word.starts_with("gesamt") ||
      is_among(word, {"total", "totals", "totale", "totaal", "sum", "summe"}) ||
      label.starts_with("grand total")) {
    return (last && (word == label || label.ends_with(':') || label == "grand total")) ||
           stands_out || (numbers > 0 && sums == numbers);
  }
  if (is_among(word, {"average", "avg", "mean", "all", "min", "max", "count", "median", "stdev"})) {
    return summed || last_total_ == rows_ || (numbers > 1 && means == numbers && rows_ > 4) ||
           (numbers == 1 && means == 1 && record.filled() == 2 && layout_.width > 2);
  }
  return summed && (numbers > 2 || look_of(trim(record[0]), dialect_) != Look::value) &&
         (last || numbers > 1);
}

// A phrase alone on its line, such as "Source: field survey".
bool DataRows::is_note() const {
  if (layout_.width < 2 || current_->extent() > 1) return false;
  const std::string_view cell = trim((*current_)[0]);
  const auto spaces = std::ranges::count(cell, ' ');
  if (spaces == 0 || look_of(cell, dialect_) != Look::text) return false;
  const bool sentence = spaces > 1 || cell.find(':') != std::string_view::npos;
  return !fits() || note_ || (!has_ahead_ && sentence);
}

void DataRows::refuse_width(const io::Record& record) const {
  refuse(
      "{}, line {}: has {}, but {} are expected{}. Add or remove cells, and quote any that "
      "contain the separator. If the layout was misjudged, give `separator` or `skip_rows`.",
      source_, record.line(), counted(record.size(), "cell"), layout_.width,
      layout_.header_line > 0 ? fmt::format(" from the header on line {}", layout_.header_line)
                              : "");
}

}  // namespace rankstream::table
