#include <algorithm>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/limits.h"
#include "io/spool.h"
#include "io/unicode.h"
#include "io/workbook.h"
#include "table/formats.h"

// A sheet has the titles, units and totals of an exported CSV file, so it is read as one.
namespace rankstream::table {
namespace {

using io::SheetCell;

// A sheet as CSV text with a line for each row. The rows are padded once their width is known.
class SheetText {
 public:
  SheetText(const io::Zip& zip, char decimal)
      : zip_(zip), decimal_(decimal), lines_(zip.bytes().room()) {}

  void add(const SheetCell& cell) {
    if (cell.type == SheetCell::Type::uncalculated) {
      if (uncalculated++ == 0) first_uncalculated = io::cell_name(cell.row, cell.column);
      return;
    }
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
    if (cell.type != SheetCell::Type::text) last_values_[cell.column] = cell.row;
    if (cell.type == SheetCell::Type::text && rows_.size() == 1) ++top_texts_;
  }

  [[nodiscard]] bool empty() const { return rows_.empty(); }

  // Texts alone stand over numbers or dates, even if they look like those.
  [[nodiscard]] bool has_header() const {
    return top_texts_ == last_values_.size() - first_column_ && std::ranges::max(last_values_) > 0;
  }

  [[nodiscard]] Sheet sheet() const {
    return {
        {last_values_.begin() + static_cast<std::ptrdiff_t>(first_column_), last_values_.end()}};
  }

  [[nodiscard]] io::Bytes finish() && {
    require_size(rows_.size() * (last_values_.size() - first_column_));
    const io::Bytes lines = std::move(lines_).finish();
    io::Spool text(lines.room());
    std::size_t offset = 0;
    std::size_t line = 1;
    for (const Row& row : rows_) {
      std::ranges::fill(text.extend(row.number - std::exchange(line, row.number)), '\n');
      std::ranges::fill(text.extend(row.first - first_column_), ',');
      lines.copy(std::exchange(offset, offset + row.bytes), text.extend(row.bytes));
      std::ranges::fill(text.extend(last_values_.size() - 1 - row.last), ',');
    }
    text.append("\n");
    return std::move(text).finish();
  }

  std::size_t uncalculated = 0;
  std::string first_uncalculated;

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

Table read_sheet(SheetText text, Request request, const std::string& source) {
  Dialect& dialect = request.dialect;
  dialect.separator = ',';
  if (!dialect.header && !dialect.skip_rows && text.has_header()) dialect.header = true;
  const Sheet sheet = text.sheet();
  std::vector<std::string> warnings;
  if (text.uncalculated > 0) {
    warnings.push_back(
        fmt::format("{}, cell {}: holds a formula without a saved result, so it counts as empty "
                    "({} like this). Open the workbook in a spreadsheet program, and save it.",
                    source, text.first_uncalculated, counted(text.uncalculated, "cell")));
  }
  Table table = read_csv(std::move(text).finish(), request, source, &sheet);
  table.warnings.insert(table.warnings.end(), warnings.begin(), warnings.end());
  for (Column& column : table.columns) {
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
    SheetText text(zip, request.dialect.decimal.value_or('.'));
    book.read(sheet, [&](const SheetCell& cell) { text.add(cell); });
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
