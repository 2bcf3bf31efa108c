#include "table/csv_column.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "io/date.h"

namespace rankstream::table {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

}  // namespace

double ColumnReader::read_marker(std::string_view cell) {
  if (marker_.empty()) marker_ = cell;
  has_empty_ = has_empty_ || cell.empty();
  return gap;
}

double ColumnReader::read_text(std::string_view cell, std::size_t line) {
  if (cell.empty() && hint_.null_is_none && typing_ == Typing::nullable) cell = "None";
  if (cell.empty()) return read_marker(cell);
  constexpr std::size_t slots = 61;
  if (recent_.empty()) recent_.resize(slots);
  const auto*& recent =
      recent_[(cell.size() + static_cast<std::size_t>(cell.front() * 8 + cell.back())) % slots];
  if (recent != nullptr && recent->first == cell) return static_cast<double>(recent->second);
  auto level = levels_.find(cell);
  if (level == levels_.end()) {
    if (reading_.literal ? trim(cell).empty() : is_missing(trim(cell), *dialect_))
      return read_marker(trim(cell));
    // Identifiers would fill any memory. Categories, which are few, must still find a place.
    constexpr std::size_t free_levels = 2000;
    constexpr std::size_t longest_free = 100;
    const bool free = levels_.size() < free_levels && cell.size() <= longest_free;
    const std::size_t bytes = free ? 0 : 2 * cell.size() + 256;
    if (bytes > *level_room_ && hint_.knows && !hint_.knows(cell)) {
      if (stranger_) return static_cast<double>(*stranger_);
      stranger_ = levels_.size();
    } else if (bytes > *level_room_ && !hint_.must_list) {
      ++unlisted_;
      unlisted_levels_.add(cell);
      unlisted_bytes_ += bytes;
      return gap;
    }
    *level_room_ -= std::min(bytes, *level_room_);
    listed_bytes_ += bytes;
    level = levels_.emplace(cell, levels_.size()).first;
    (io::parse_number(trim(cell), reading_.decimal) ? numbers_ : words_).add(cell, line);
  }
  recent = &*level;
  return static_cast<double>(level->second);
}

double ColumnReader::read_value(std::string_view cell, std::size_t line) {
  if (cell.empty() || (dialect_->missing && is_missing(cell, *dialect_))) return read_marker(cell);
  if (dates_.count > numbers_.count) {  // Failing to be a number takes longer than being a date.
    if (const auto date = read_date(cell, line)) return *date;
  }
  const std::optional<double> value = io::parse_number(cell, reading_.decimal);
  if (!value) return read_other(cell, line);
  if (is_code(*value, codes_)) return read_marker(cell);
  note_number(cell, *value, line);
  return std::isinf(*value) ? gap : *value;
}

void ColumnReader::note_number(std::string_view cell, double value, std::size_t line) {
  numbers_.add(cell, line);
  if (typing_ != Typing::none && std::ranges::all_of(cell.substr(cell[0] == '-' ? 1 : 0), is_digit))
    ++whole_numbers_;
  if (std::isinf(value)) infinite_.add(cell, line);
  if (sure_mark_.count == 0 && cell.find_first_of(".,") != std::string_view::npos) {
    const char other = io::other_mark(reading_.decimal);
    (io::parse_number(cell, other) ? either_mark_ : sure_mark_).add(cell, line);
    if (cell.find(other) != std::string_view::npos) grouped_.add(cell, line);
    if (sure_mark_.count > 0) quick_mark_ = reading_.decimal;
  }
  constexpr std::size_t most_spellings = 10000;
  if (hint_.keep_spellings && spellings_.size() < most_spellings) {
    const auto [known, added] = spellings_.try_emplace(value, cell);
    // Identifiers too long for a double would be merged into one class.
    long_labels_ = long_labels_ || (!added && std::abs(value) >= 0x1p53 && known->second != cell);
  }
}

std::optional<double> ColumnReader::read_date(std::string_view cell, std::size_t line) {
  const std::optional<double> date = io::parse_date(cell, reading_.order);
  if (!date) return std::nullopt;
  dates_.add(cell, line);
  const bool year_first = cell.size() > 4 && std::ranges::all_of(cell.substr(0, 4), is_digit);
  if (year_first) return date;
  if (year_or_day_.count + 1 == dates_.count && cell.size() >= 8 && cell[2] == '-' &&
      io::parse_date(cell, DateOrder::year_first)) {
    year_or_day_.add(cell, line);
  }
  if (sure_order_.count > 0) return date;
  const auto swapped = io::parse_date(cell, io::other_order(reading_.order));
  if (swapped != date) (swapped ? either_order_ : sure_order_).add(cell, line);
  return date;
}

double ColumnReader::read_other(std::string_view cell, std::size_t line) {
  if (const std::optional<bool> truth = parse_truth(cell)) {
    if (hint_.kind != Kind::number) words_.add(cell, line);
    ++truths_;
    return *truth ? 1 : 0;
  }
  if (io::parse_number(cell, io::other_mark(reading_.decimal))) {
    other_mark_.add(cell, line);
    return gap;
  }
  if (const auto date = read_date(cell, line)) return *date;
  if (io::parse_date(cell, io::other_order(reading_.order))) {
    other_order_.add(cell, line);
  } else if (!is_missing_number(cell, *dialect_)) {
    words_.add(cell, line);
  } else {
    if (!is_missing(cell, *dialect_)) placeholders_.add(cell, line);
    return read_marker(cell);
  }
  return gap;
}

bool ColumnReader::has_only_truths() const {
  return truths_ > 0 && truths_ == words_.count && value_count() + placeholders_.count == 0 &&
         !hint_.kind && !hint_.keep_spellings && !hint_.plain;
}

// A few words among many numbers are mistakes to report, not categories.
bool ColumnReader::looks_like_text() const {
  if (reading_.as_text || hint_.kind) return reading_.as_text;
  if (has_only_truths()) return false;
  const std::size_t values = value_count();
  if (values > 0 && values == whole_numbers_ && marker_.empty()) return true;
  if (values == infinite_.count) return words_.count + placeholders_.count > 0;
  return long_labels_ || (words_.count * 9 > values && (words_.count > 1 || values < 2));
}

void ColumnReader::add_habits(Conventions& conventions) const {
  if (looks_like_text()) return;
  const bool points = reading_.decimal == '.';
  (points ? conventions.points : conventions.commas) |= sure_mark_.count > 0;
  (points ? conventions.commas : conventions.points) |= other_mark_.count > 0;
  if (reading_.order == DateOrder::year_first) return;
  const bool days = reading_.order == DateOrder::day_first;
  (days ? conventions.days_first : conventions.months_first) |= sure_order_.count > 0;
  (days ? conventions.months_first : conventions.days_first) |= other_order_.count > 0;
}

std::optional<char> ColumnReader::decimal_mark(const Conventions& conventions,
                                               char separator) const {
  if (dialect_->decimal) return dialect_->decimal;
  if (other_mark_.count > 0 && sure_mark_.count == 0) return io::other_mark(reading_.decimal);
  if (sure_mark_.count > 0 || either_mark_.count == 0) return reading_.decimal;
  if (conventions.points != conventions.commas) return conventions.points ? '.' : ',';
  if (hint_.decimal) return hint_.decimal;
  if (hint_.typical > 0) {  // The two readings differ a thousandfold.
    const auto misfit = [&](char mark) {
      return std::abs(std::log(std::abs(io::parse_number(either_mark_.cell, mark).value_or(0)) /
                               hint_.typical));
    };
    return misfit(',') < misfit('.') ? ',' : '.';
  }
  // Nothing but numbers such as 1.234 or 1,234. Commas between cells imply decimal points, and
  // semicolons are what spreadsheets use when they do not.
  const bool has_commas = either_mark_.cell.find(',') != std::string::npos;
  if (separator == ',' || (separator != ';' && !has_commas)) return '.';
  return std::nullopt;
}

std::optional<DateOrder> ColumnReader::date_order(const Conventions& conventions) const {
  if (dialect_->date_order) return dialect_->date_order;
  if (year_or_day_.count > 0 && year_or_day_.count == dates_.count + other_order_.count) {
    return hint_.date_order;
  }
  if (other_order_.count > 0 && sure_order_.count == 0) return io::other_order(reading_.order);
  if (sure_order_.count > 0 || either_order_.count == 0) return reading_.order;
  if (conventions.days_first == conventions.months_first) {
    // Dots between the parts are the habit of places that put the day first.
    const bool dotted =
        either_order_.cell.find_first_not_of("0123456789") == either_order_.cell.find('.');
    return hint_.date_order || !dotted ? hint_.date_order : DateOrder::day_first;
  }
  return conventions.days_first ? DateOrder::day_first : DateOrder::month_first;
}

Reading ColumnReader::best_reading(const Conventions& conventions, char separator) const {
  if (looks_like_text()) {
    // Beside the source's own gaps, NA was written on purpose.
    const bool meant = typing_ == Typing::nullable && !hint_.kind && !dialect_->missing &&
                       has_empty_ && !marker_.empty();
    return {true, reading_.decimal, reading_.order, reading_.literal || meant};
  }
  return {false, decimal_mark(conventions, separator).value_or(reading_.decimal),
          date_order(conventions).value_or(reading_.order)};
}

std::string ColumnReader::place_of(const Sighting& seen, const Table& table, std::size_t index) {
  return fmt::format("{}, {} {}, {}: {}", table.source, table.line_word, seen.line,
                     table.column_name(index), in_quotes(seen.cell));
}

Message ColumnReader::problem(const Conventions& conventions, char separator, const Table& table,
                              std::size_t index) const {
  if (reading_.as_text || has_only_truths()) return {};
  const auto at = [&](const Sighting& seen) { return place_of(seen, table, index); };
  const bool dated = hint_.kind ? hint_.kind == Kind::date : dates_.count > numbers_.count;
  const char* expected = dated ? "a date" : "a number";
  const Sighting& other_kind = dated ? numbers_ : dates_;
  const Sighting& stray = words_.count > 0 ? words_ : other_kind;
  if (stray.count > 0 && typing_ == Typing::nullable && !hint_.kind) {
    return message(
        "{} is not {} like the rest of the column. If it means no value, name it with "
        "`dialect.missing`.",
        at(stray), expected);
  }
  if (stray.count > 0) {
    const char* known_by =
        hint_.declared ? ", as the header declares" : ", as the column was in training";
    return message(
        "{} is not {}{}. Correct it, name it with `dialect.missing` if it means no value, or {}",
        at(stray), expected, hint_.kind ? known_by : " like the rest of the column",
        Message(hint_.kind
                    ? "empty the cell."
                    : "give the column to `categorical` or `ignore`. If the line names the "
                      "columns, add `header=true`, and `skip_rows` for any lines above it."));
  }
  if (infinite_.count > 0) {
    return message("{} is infinite or too large. Correct it, or empty the cell.", at(infinite_));
  }
  if (other_mark_.count > 0) {
    return message("{} does not use the column's decimal mark, '{}'. Use one mark throughout.",
                   at(other_mark_), reading_.decimal);
  }
  if (other_order_.count > 0) {
    return message(
        "{} has its day and month in another order than the column's. Write dates as 2024-01-31.",
        at(other_order_));
  }
  if (!decimal_mark(conventions, separator)) {
    return message(
        "{} is ambiguous: its mark may stand before decimals or thousands. Give `decimal=.` or "
        "`decimal=,`",
        at(either_mark_));
  }
  if (!date_order(conventions) && year_or_day_.count > 0) {
    return message(
        "{} is ambiguous: the year may come first or last. Give `date_order=ymd`, dmy or mdy.",
        at(year_or_day_));
  }
  if (!date_order(conventions)) {
    return message(
        "{} is ambiguous: the day or the month may come first. Give `date_order=dmy` or mdy.",
        at(either_order_));
  }
  return {};
}

void ColumnReader::finish(const Conventions& conventions, char separator, Table& table,
                          std::size_t index) {
  Column& column = table.columns[index];
  column.marker = marker_;
  if (reading_.as_text) {
    column.kind = Kind::text;
    column.literal = reading_.literal;
    column.unlisted = unlisted_;
    column.unlisted_levels = std::min(unlisted_levels_.value(), unlisted_);
    column.level_bytes = listed_bytes_ + unlisted_bytes_ / std::max<std::size_t>(unlisted_, 1) *
                                             column.unlisted_levels;
    column.levels.resize(levels_.size());
    for (const auto& [level, code] : levels_) column.levels[code] = level;
    if (!hint_.kind && words_.count > 0 && numbers_.count > words_.count) {
      column.doubt = message(
          "{} is not a number, so the whole column is read as text. If it means no "
          "value, name it with `dialect.missing`.",
          place_of(words_, table, index));
    }
    return;
  }
  column.kind = hint_.kind.value_or(dates_.count > numbers_.count ? Kind::date : Kind::number);
  column.problem = problem(conventions, separator, table, index);
  table.has_new_types = table.has_new_types || has_only_truths();
  column.spellings = std::move(spellings_);
  // A label is written back into comma-separated files, where only plain numbers stay numbers.
  std::erase_if(column.spellings, [](const auto& entry) {
    return io::parse_plain_number(entry.second) != entry.first;
  });
}

}  // namespace rankstream::table
