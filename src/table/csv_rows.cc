#include "table/csv_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"
#include "table/csv_separator.h"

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
    return number && std::abs(*number - value) <= 0.005 * std::abs(value);
  });
}

bool names_sum(const std::string& label, const std::string& word) {
  return word.starts_with("gesamt") || label.starts_with("grand total") ||
         is_among(word, {"total", "totals", "totale", "totaal", "sum", "summe"});
}

bool is_mostly_values(std::string_view line, const Dialect& dialect) {
  std::size_t words = 0;
  std::size_t values = 0;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t;|"));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (!word.empty()) ++(look_of(word, dialect) == Look::value ? values : words);
  }
  return values > 1 && values >= words;
}

}  // namespace

DataRows::DataRows(std::string_view text, const Layout& layout, const Request& request,
                   const Table& table)
    : layout_(layout),
      dialect_(request.dialect),
      answered_(request.answered),
      table_(table),
      reader_(text, layout.separator, layout.first_line - 1, table.source),
      footer_bytes_(size_of_last_lines(text)),
      has_ahead_(reader_.next(*ahead_, on_empty_)),
      sums_(table.columns.size()),
      peaks_(table.columns.size()) {}

// In a table of one column, even a blank line could be a row.
void DataRows::note_empty(const io::Record& record) {
  const bool blank = record.size() < 2;
  const bool could_be_row = !blank || layout_.width == 1;
  if (could_be_row && answered_) {
    empty_rows_.push_back({record.line(), blank});
    return;
  }
  ++others_.empty;
  if (could_be_row && first_empty_ == 0) first_empty_ = record.line();
}

const io::Record* DataRows::next() {
  if (filled_ == nullptr) filled_ = next_filled();
  while (filled_ == nullptr && !empty_rows_.empty() && empty_rows_.back().blank)
    empty_rows_.pop_back();
  if (empty_rows_.empty() || (filled_ != nullptr && filled_->line() < empty_rows_.front().line))
    return std::exchange(filled_, nullptr);
  empty_ = io::Record(empty_rows_.front().line);
  empty_rows_.pop_front();
  return &empty_;
}

const io::Record* DataRows::next_filled() {
  while (has_ahead_) {
    std::swap(current_, ahead_);
    has_ahead_ = reader_.next(*ahead_, on_empty_);
    if (layout_.aligned) current_->drop_empty();
    const Verdict verdict = judge();
    if (verdict == Verdict::skipped) {
      others_.skipped.push_back(current_->line());
      if (below_total_ || note_) empty_rows_.clear();  // They set the footer off.
      continue;
    }
    if (note_) refuse_width(*note_);  // Notes stand below the table, not in it.
    if (!fits()) refuse_width(*current_);
    if (verdict == Verdict::doubtful) others_.doubtful.push_back(current_->line());
    below_total_ = false;
    if (first_empty_ < current_->line()) others_.first_empty = first_empty_;
    return current_;
  }
  return nullptr;
}

DataRows::Verdict DataRows::judge() {
  if (is_comment() || repeats_header()) return Verdict::skipped;
  if (const Verdict verdict = judge_total(); verdict != Verdict::row) {
    below_total_ = verdict == Verdict::skipped;
    return verdict;
  }
  const Verdict verdict = judge_note();
  if (verdict == Verdict::skipped && !note_) note_ = *current_;
  return verdict;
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

DataRows::Likeness DataRows::compare_with_rows_above() const {
  Likeness found;
  for (std::size_t j = 0; j < layout_.width; ++j) {
    const std::string_view cell = trim((*current_)[j]);
    const Look look = look_of(cell, dialect_);
    found.words += look == Look::text ? 1 : 0;
    if (look != Look::value) continue;
    ++found.numbers;
    found.means += shows(cell, sums_[j] / static_cast<double>(rows_)) ? 1 : 0;
    if (!shows(cell, sums_[j])) continue;
    ++found.sums;
    if (peaks_[j] > 0) found.excess = std::max(found.excess, std::abs(sums_[j]) / peaks_[j]);
  }
  return found;
}

// "Total" may be a category, and any row may be near the means. So a line is skipped only if it
// cannot be a row, or if it is marked as a total and its sums bear that out.
DataRows::Verdict DataRows::judge_total() const {
  if (reader_.unread_bytes() > footer_bytes_ || layout_.width < 2 || rows_ < 2 ||
      !table_.origins.empty())
    return Verdict::row;
  const io::Record& record = *current_;
  const auto [numbers, words, sums, means, excess] = compare_with_rows_above();
  const std::string label = io::fold(record[0]);
  const std::string word = label.substr(0, label.find_first_of(" :(."));
  const bool impossible = layout_.numeric[0] || !fits();
  const bool summed = excess > 3 && sums == numbers;
  if (names_sum(label, word)) {
    if (impossible || excess > 3 || (excess > 1.01 && sums == numbers)) return Verdict::skipped;
    return word == label || label.ends_with(':') ? Verdict::doubtful : Verdict::row;
  }
  if (is_among(word, {"average", "avg", "mean", "all", "min", "max", "count", "median", "stdev"})) {
    if (impossible || summed || below_total_) return Verdict::skipped;
    return numbers > 0 && means == numbers && rows_ > 4 ? Verdict::doubtful : Verdict::row;
  }
  if (!summed) return Verdict::row;
  return label.empty() && words == 0 && numbers > 1 && !answered_ ? Verdict::skipped
                                                                  : Verdict::doubtful;
}

// A phrase alone on its line, such as "Source: field survey".
DataRows::Verdict DataRows::judge_note() const {
  if (layout_.width < 2 || current_->extent() > 1) return Verdict::row;
  const std::string_view cell = trim((*current_)[0]);
  const auto spaces = std::ranges::count(cell, ' ');
  if (spaces == 0 || look_of(cell, dialect_) != Look::text) return Verdict::row;
  if (!fits()) {
    return other_separator(cell, layout_, dialect_) || is_mostly_values(cell, dialect_)
               ? Verdict::row
               : Verdict::skipped;
  }
  const bool sentence = spaces > 1 || cell.find(':') != std::string_view::npos;
  if (!note_ && (has_ahead_ || !sentence)) return Verdict::row;
  // A row with one cell lacks its inputs or its target, so it teaches nothing. But it can be
  // answered.
  return answered_ && !layout_.numeric[0] && !note_ ? Verdict::doubtful : Verdict::skipped;
}

void DataRows::refuse_width(const io::Record& record) const {
  if (const auto other = other_separator(record[0], layout_, dialect_); other && record.size() == 1)
    refuse_two_separators(table_.source, layout_.first_line, layout_.separator, record.line(),
                          *other);
  const bool padded = layout_.separator == '\t' && record.filled() == layout_.width;
  refuse("{}, {} {}: has {}, but {} are expected{}. {}", table_.source, table_.line_word,
         record.line(), counted(record.size(), "cell"), layout_.width,
         layout_.header_line > 0
             ? fmt::format(" from the header on {} {}", table_.line_word, layout_.header_line)
             : "",
         Message(padded ? "If runs of tabs only line the columns up, give `separator=space`."
                        : "Add or remove cells, and quote any that contain the separator. If the "
                          "layout was misjudged, give `separator` or `skip_rows`."));
}

}  // namespace rankstream::table
