#include "table/marks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/date.h"
#include "io/number.h"

namespace rankstream::table {
namespace {

// One of two ways to read a cell, from what each source of knowledge says.
template <class Way>
struct Choice {
  std::optional<Way> given = {};  // By the user or the format.
  std::optional<Way> alone = {};  // For the doubtful cells, without a look at any other.
  std::optional<Way> shown = {};  // Beyond doubt, by other cells.
  const Sighting* doubtful = nullptr;

  [[nodiscard]] std::optional<Way> taken() const {
    if (given) return given;
    return shown ? shown : alone;
  }
  [[nodiscard]] bool is_open() const { return doubtful != nullptr && !taken(); }
  [[nodiscard]] bool is_contradicted() const {
    return doubtful != nullptr && !given && alone && shown && alone != shown;
  }
};

std::optional<char> shown_mark(const ColumnState& column) {
  if (column.seen.sure_mark) return column.assumed.decimal;
  return column.seen.other_mark ? std::optional(io::other_mark(column.assumed.decimal))
                                : std::nullopt;
}

std::optional<DateOrder> shown_order(const ColumnState& column) {
  const Tally& seen = column.seen;
  if (seen.year_or_day && seen.year_or_day.count == seen.dates.count + seen.other_order.count)
    return std::nullopt;
  if (seen.sure_order) return column.assumed.order;
  return seen.other_order ? std::optional(io::other_order(column.assumed.order)) : std::nullopt;
}

// The two readings differ a thousandfold, so one may lie far from all that training met.
std::optional<char> mark_by_size(const Reading& reading, std::string_view cell) {
  if (reading.sizes[1] == 0) return std::nullopt;
  if (const auto quantity = io::split_quantity(cell)) cell = quantity->number;
  const auto misfit = [&](char mark) {
    const double size = std::abs(io::parse_number(cell, mark).value_or(0));
    return std::max({reading.sizes[0] / size, size / reading.sizes[1], 1.0});
  };
  if (misfit(',') == misfit('.')) return std::nullopt;
  return misfit(',') < misfit('.') ? ',' : '.';
}

// Commas between cells imply decimal points, and semicolons are what spreadsheets use when they do
// not. A cell may be refused in one file and read in another, but it never has two values.
std::optional<char> mark_alone(const Reading& reading, const Sighting& cell, char mark,
                               char separator) {
  if (reading.decimal == mark || reading.grouped) return reading.decimal;
  const std::optional<char> sized = mark_by_size(reading, cell.cell);
  const bool point_as_thousands = mark == '.' && sized == ',' && !reading.decimal;
  if (sized && !(point_as_thousands && reading.binding)) return sized;
  return separator == ',' || (separator != ';' && mark == '.' && !sized) ? std::optional('.')
                                                                         : std::nullopt;
}

Choice<char> choose_mark(const ColumnState& column, const Dialect& dialect, char separator,
                         const std::set<char>& marks) {
  Choice<char> choice{.given = dialect.decimal, .shown = shown_mark(column)};
  for (const char mark : {'.', ','}) {
    const Sighting& cell = column.seen.either_mark[mark == ',' ? 1 : 0];
    if (!cell || choice.alone) continue;
    choice.doubtful = &cell;
    choice.alone = mark_alone(*column.rule.reading, cell, mark, separator);
  }
  if (!choice.shown && marks.size() == 1) choice.shown = *marks.begin();
  return choice;
}

Choice<DateOrder> choose_order(const ColumnState& column, const Dialect& dialect,
                               const std::set<DateOrder>& orders) {
  const Tally& seen = column.seen;
  Choice<DateOrder> choice{dialect.date_order ? dialect.date_order : column.source.date_order,
                           column.rule.reading->date_order, shown_order(column)};
  if (seen.year_or_day && seen.year_or_day.count == seen.dates.count + seen.other_order.count) {
    choice.doubtful = &seen.year_or_day;
    return choice;
  }
  if (choice.alone == DateOrder::year_first) choice.alone.reset();
  if (seen.either_order) choice.doubtful = &seen.either_order;
  // Dots between the parts are the habit of places that put the day first.
  const std::string& cell = seen.either_order.cell;
  if (!choice.alone && seen.either_order && cell.find_first_not_of("0123456789") == cell.find('.'))
    choice.alone = DateOrder::day_first;
  if (!choice.shown && orders.size() == 1) choice.shown = *orders.begin();
  return choice;
}

Message stray_cell(const ColumnState& column, const Table& table) {
  const Tally& seen = column.seen;
  const bool dated =
      column.assumed.compact ||
      (column.kind ? column.kind == Kind::date : seen.dates.count > seen.numbers.count);
  const Sighting& other_kind = dated ? seen.numbers : seen.dates;
  const Sighting& stray =
      seen.words.count > (column.kind ? 0 : seen.truths) || (seen.words && seen.values() > 0)
          ? seen.words
          : other_kind;
  if (!stray) return {};
  const std::string& unit = column.rule.reading->unit;
  const std::string cause =
      fmt::format("{} is not {}{}", column.place(stray, table), dated ? "a date" : "a number",
                  unit.empty() ? "" : " in " + in_quotes(unit));
  if (column.source.typing == Typing::nullable && !column.kind)
    return message(
        "{} like the rest of the column. If it means no value, name it with `dialect.missing`.",
        cause);
  const char* known_by =
      column.rule.kind ? ", as the column was in training" : ", as the header declares";
  return message(
      "{}{}. Correct it, name it with `dialect.missing` if it means no value, or {}", cause,
      column.kind ? known_by : " like the rest of the column",
      Message(column.kind ? "empty the cell."
                          : "give the column to `categorical` or `ignore`. If the line names the "
                            "columns, add `header=true`, and `skip_rows` for any lines above it."));
}

Message find_problem(const ColumnState& column, const Choice<char>& mark,
                     const Choice<DateOrder>& order, const Table& table) {
  const Tally& seen = column.seen;
  const auto at = [&](const Sighting& sighting) { return column.place(sighting, table); };
  const bool bound = column.rule.kind && column.rule.reading->binding;
  if (Message stray = stray_cell(column, table); !stray.text.empty()) return stray;
  if (seen.infinite)
    return message("{} is infinite or too large. Correct it, or empty the cell.",
                   at(seen.infinite));
  if (seen.other_mark)
    return message("{} does not use the column's decimal mark, '{}'. Use one mark throughout.",
                   at(seen.other_mark), column.assumed.decimal);
  if (seen.other_order)
    return message(
        "{} has its day and month in another order than the column's. Write dates as 2024-01-31.",
        at(seen.other_order));
  const Message contradicted = ", and other cells here are not spelled as in training";
  if (mark.is_open() || (bound && mark.is_contradicted()))
    return message(
        "{} is ambiguous: its mark may stand before decimals or thousands{}. Give `decimal=.` or "
        "`decimal=,`",
        at(*mark.doubtful), mark.is_open() ? Message() : contradicted);
  if (order.is_open() && order.doubtful == &seen.year_or_day)
    return message(
        "{} is ambiguous: the year may come first or last. Give `date_order=ymd`, dmy or mdy.",
        at(seen.year_or_day));
  if (order.is_open() || (bound && order.is_contradicted()))
    return message(
        "{} is ambiguous: the day or the month may come first{}. Give `date_order=dmy` or mdy.",
        at(*order.doubtful), order.is_open() ? Message() : contradicted);
  return {};
}

}  // namespace

std::vector<std::string> settle_marks(std::span<ColumnState> columns, const Dialect& dialect,
                                      char separator, const Table& table) {
  // A column that is spelled as in training says nothing new about the others.
  std::set<char> marks;
  std::set<DateOrder> orders;
  for (const ColumnState& column : columns) {
    const Reading& known = *column.rule.reading;
    if (column.assumed.text || column.seen.words.count > column.seen.values()) continue;
    if (const auto mark = shown_mark(column); mark && (mark != known.decimal || !known.binding))
      marks.insert(*mark);
    if (const auto order = shown_order(column);
        order && order != DateOrder::year_first && (order != known.date_order || !known.binding))
      orders.insert(*order);
  }
  bool grouped = false;
  for (ColumnState& column : columns) {
    column.problem = {};
    if (column.assumed.text) continue;
    const Choice<char> mark = choose_mark(column, dialect, separator, marks);
    const Choice<DateOrder> order = choose_order(column, dialect, orders);
    const Assumption before = column.assumed;
    column.assumed.decimal = mark.taken().value_or(column.assumed.decimal);
    column.assumed.order = order.taken().value_or(column.assumed.order);
    if (column.assumed == before) column.problem = find_problem(column, mark, order, table);
    grouped = grouped || column.seen.grouped;
    if (column.rule.kind) continue;
    column.reading.grouped = mark.taken() && column.seen.grouped;
    // A bare decimal point is what most formats mean, so it needs no record.
    const bool usual = mark.taken() == '.' && !column.seen.grouped && separator != ';';
    column.reading.decimal = usual ? std::nullopt : mark.taken();
    column.reading.date_order = order.taken();
  }
  std::vector<std::string> habits;
  if (marks.contains(',') || dialect.decimal == ',') habits.emplace_back("decimal commas");
  if (grouped) habits.emplace_back("thousands marks");
  if (orders.contains(DateOrder::day_first)) habits.emplace_back("dates with the day first");
  if (orders.contains(DateOrder::month_first)) habits.emplace_back("dates with the month first");
  return habits;
}

}  // namespace rankstream::table
