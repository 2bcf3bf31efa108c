#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/text.h"
#include "io/limits.h"
#include "io/merged_cells.h"
#include "io/spool.h"
#include "io/unicode.h"
#include "io/workbook.h"
#include "table/formats.h"

// A sheet has the titles, units and totals of an exported CSV file, so it is read as one.
namespace rankstream::table {
namespace {

using io::SheetCell;

// The formulas whose results the file lacks.
class UnsavedResults {
 public:
  void add(const SheetCell& cell) {
    using enum SheetCell::Formula;
    if (cell.formula == calculated) calculated_.insert(cell.column);
    if (cell.formula != doubtful && cell.formula != uncalculated) return;
    cells_.push_back({static_cast<std::uint32_t>(cell.row), static_cast<std::uint16_t>(cell.column),
                      cell.formula == doubtful});
  }

  // About the first in each column that lies between two rows.
  [[nodiscard]] std::map<std::size_t, Message> problems(std::size_t first_row, std::size_t last_row,
                                                        std::string_view source) const {
    std::map<std::size_t, Message> found;
    for (const auto [row, column, doubtful] : cells_) {
      // Beside other results in its column, a 0 is a result too.
      if (row < first_row || row > last_row || found.contains(column) ||
          (doubtful && calculated_.contains(column)))
        continue;
      found[column] = message(
          "{}, cell {}: holds a formula whose result was not saved. Recalculate the workbook in a "
          "spreadsheet program, and save it.",
          source, io::cell_name(row, column));
    }
    return found;
  }

 private:
  struct Cell {
    std::uint32_t row;
    std::uint16_t column;
    bool doubtful;
  };

  std::vector<Cell> cells_;
  std::set<std::size_t> calculated_;
};

// A sheet as CSV text with a line for each row. The rows are padded once their width is known.
class SheetText {
 public:
  SheetText(const io::Zip& zip, char decimal)
      : zip_(zip), decimal_(decimal), lines_(zip.bytes().room()) {}

  void add(const SheetCell& cell) {
    unsaved.add(cell);
    if (rows_.empty() || rows_.back().number != cell.row)
      rows_.push_back({cell.row, cell.column, cell.column});
    Row& row = rows_.back();
    spelled_.assign(cell.column - row.last, ',');
    spell(cell);
    lines_.append(spelled_);
    row.last = cell.column;
    row.bytes += spelled_.size();
    bytes_ += spelled_.size();
    require_size(bytes_);
    first_column_ = std::min(first_column_, cell.column);
    last_values_.resize(std::max(last_values_.size(), cell.column + 1));
    if (cell.is_value()) last_values_[cell.column] = cell.row;
    if (cell.type == SheetCell::Type::text && rows_.size() == 1) ++top_texts_;
  }

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::size_t first_column() const { return first_column_; }

  // Texts alone stand over numbers or dates, even if they look like those.
  [[nodiscard]] bool has_header() const {
    return top_texts_ == last_values_.size() - first_column_ && std::ranges::max(last_values_) > 0;
  }

  [[nodiscard]] Sheet sheet() const {
    return {
        {last_values_.begin() + static_cast<std::ptrdiff_t>(first_column_), last_values_.end()}};
  }

  // With `pad_gaps`, an empty row between others gets its separators, which make it a row.
  [[nodiscard]] io::Bytes finish(bool pad_gaps) {
    const std::size_t width = last_values_.size() - first_column_;
    require_size((pad_gaps ? rows_.back().number - rows_[0].number + 1 : rows_.size()) * width);
    const io::Bytes lines = std::move(lines_).finish();
    io::Spool text(lines.room());
    std::size_t offset = 0;
    std::size_t line = 1;
    for (const Row& row : rows_) {
      for (; line < row.number; ++line) {
        text.append("\n");
        if (pad_gaps && line >= rows_[0].number && line + 1 < row.number)
          std::ranges::fill(text.extend(width - 1), ',');
      }
      std::ranges::fill(text.extend(row.first - first_column_), ',');
      lines.copy(std::exchange(offset, offset + row.bytes), text.extend(row.bytes));
      std::ranges::fill(text.extend(last_values_.size() - 1 - row.last), ',');
    }
    text.append("\n");
    return std::move(text).finish();
  }

  UnsavedResults unsaved;

 private:
  struct Row {
    std::size_t number;
    std::size_t first;
    std::size_t last;
    std::size_t bytes = 0;
  };

  void spell(const SheetCell& cell) {
    const bool number = cell.type == SheetCell::Type::number;
    const bool quoted = !number || decimal_ == ',';
    if (quoted) spelled_ += '"';
    for (const char c : cell.text) {
      if (c == '\n') {
        spelled_ += '\r';  // It must not end the line.
      } else if (c != '\r') {
        spelled_.append(c == '"' ? 2 : 1, c == '.' && number ? decimal_ : c);
      }
    }
    if (quoted) spelled_ += '"';
  }

  void require_size(std::size_t bytes) const {
    if (bytes <=
        std::max(io::free_workbook_bytes, io::max_workbook_expansion * zip_.bytes().size()))
      return;
    refuse(
        "{}: the sheet's table takes over {} times the file's size, which is past the limit. "
        "Delete any stray cells far from the table, or save the sheet as CSV.",
        zip_.source(), io::max_workbook_expansion);
  }

  const io::Zip& zip_;
  char decimal_;
  io::Spool lines_;
  std::vector<Row> rows_;
  std::string spelled_;
  std::size_t bytes_ = 0;
  std::size_t first_column_ = io::max_sheet_columns;
  std::vector<std::size_t> last_values_;
  std::size_t top_texts_ = 0;
};

using Sheets = std::vector<io::Workbook::Sheet>;

std::string sheet_names(const Sheets& sheets) {
  std::vector<std::string> names;
  for (const auto& sheet : sheets) names.push_back(in_quotes(sheet.name));
  return some_of(names);
}

// Those to try in turn: the chosen one, or else all that are not hidden.
Sheets candidate_sheets(Sheets sheets, const std::optional<std::string>& choice,
                        std::string_view source) {
  if (!choice) {
    std::erase_if(sheets, [](const auto& sheet) { return sheet.hidden; });
    return sheets;
  }
  for (const auto& sheet : sheets) {
    if (io::fold(sheet.name) == io::fold(*choice)) return {sheet};
  }
  std::string_view rest = *choice;
  const bool by_position = take_prefix(rest, {"\0", 1});  // Python's, which counts from 0.
  const std::size_t number = take_count(rest).value_or(0);
  if (number == 0 || number > sheets.size() || !rest.empty()) {
    if (by_position)
      refuse("{}: has only the sheets {}. Give `sheet` one of them.", source, sheet_names(sheets));
    refuse("{}: has no sheet {}. Give `sheet` one of {}, or a number from 1 to {}.", source,
           in_quotes(*choice), sheet_names(sheets), sheets.size());
  }
  return {sheets[number - 1]};
}

SheetText text_of(const io::Workbook& book, const io::Workbook::Sheet& sheet, const io::Zip& zip,
                  char decimal) {
  std::optional<SheetText> text(std::in_place, zip, decimal);
  const auto add = [&](const SheetCell& cell) { text->add(cell); };
  const std::vector<io::MergedRange> ranges = book.read(sheet, add);
  // The ranges are known only now. Those within the first row are titles, which are not filled.
  if (std::ranges::any_of(ranges, [](const auto& range) { return range.last_row > 1; })) {
    text.emplace(zip, decimal);
    io::MergedCells merged(ranges, add);
    book.read(sheet, std::bind_front(&io::MergedCells::add, &merged));
    merged.end_row();
  }
  return std::move(*text);
}

Table read_sheet(SheetText text, Request request, const std::string& source) {
  Dialect& dialect = request.dialect;
  dialect.separator = ',';
  if (!dialect.header && !dialect.skip_rows && text.has_header()) dialect.header = true;
  const Sheet sheet = text.sheet();
  Table table;
  try {
    table = read_csv(text.finish(request.answered), request, source, &sheet);
  } catch (const InputError& failure) {
    const auto problems = text.unsaved.problems(1, io::max_sheet_rows, source);
    if (problems.empty()) throw;
    refuse("{} {}", failure.what(), problems.begin()->second);
  }
  auto problems = text.unsaved.problems(table.lines[0], table.lines[table.rows() - 1], source);
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    Column& column = table.columns[j];
    if (auto found = problems.extract(text.first_column() + table.origin_of(j)))
      column.remarks.set(&Remarks::problem, found.mapped());
    std::ranges::replace(column.name, '\r', '\n');
    for (std::string& level : column.levels) std::ranges::replace(level, '\r', '\n');
  }
  return table;
}

}  // namespace

Table read_workbook(const io::Zip& zip, const Request& request) {
  const io::Workbook book(zip);
  const Sheets sheets = candidate_sheets(book.sheets(), request.dialect.sheet, zip.source());
  Request spelled = request;
  spelled.dialect.decimal = request.dialect.decimal.value_or('.');
  if (request.rules) {
    spelled.rules = [&](Table table) {
      for (Column& column : table.columns) std::ranges::replace(column.name, '\r', '\n');
      return request.rules(table);
    };
  }
  for (const auto& sheet : sheets) {
    SheetText text = text_of(book, sheet, zip, request.dialect.decimal.value_or('.'));
    if (text.empty()) continue;
    const std::string name = "sheet " + in_quotes(sheet.name);
    const bool several = book.sheets().size() > 1;
    Table table;
    try {
      table = read_sheet(std::move(text), spelled, zip.source() + (several ? ", " + name : ""));
    } catch (const InputError& failure) {
      if (sheets.size() == 1) throw;
      refuse("{} If the table is on another of the sheets {}, give `sheet`.", failure.what(),
             sheet_names(sheets));
    }
    table.description.insert(0, several ? "xlsx, " : "xlsx, " + name + ", ");
    if (sheets.size() > 1) {
      table.warnings.push_back(
          message("{}: has the sheets {}. Only {} is read; `sheet` chooses another.", zip.source(),
                  sheet_names(sheets), in_quotes(sheet.name))
              .text);
    }
    return table;
  }
  refuse("{}: {} no cells. Give `sheet` one of {} that has a table.", zip.source(),
         request.dialect.sheet ? "that sheet has" : "its visible sheets have",
         sheet_names(book.sheets()));
}

}  // namespace rankstream::table
