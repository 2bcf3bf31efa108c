#include "table/formats.h"

#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "core/text.h"
#include "table/cell_store.h"
#include "table/column_set.h"
#include "table/csv_layout.h"
#include "table/csv_rows.h"
#include "table/csv_separator.h"

namespace rankstream::table {
namespace {

// A first pass over the file's start makes a second whole pass rare.
class CsvReader {
 public:
  CsvReader(const io::Bytes& file, const Request& request, const std::string& source,
            const Sheet* sheet)
      : file_(file),
        text_(file.view()),
        request_(request),
        sheet_(sheet),
        layout_(find_layout(text_, request, source)),
        table_{.source = source,
               .named = layout_.header_line > 0,
               .line_word = sheet != nullptr ? "row" : "line"},
        columns_(source_columns(), layout_.separator, request, table_) {}

  Table read() && {
    if (text_.size() > mebibyte) {
      columns_.restart();
      scan(mebibyte / 8);
      columns_.revise(/*whole=*/false);
    }
    columns_.settle([this] { scan(text_.size()); });
    describe();
    warn();
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::vector<SourceColumn> source_columns() const {
    std::vector<SourceColumn> sources(layout_.width);
    for (std::size_t j = 0; j < layout_.width; ++j) {
      if (j < layout_.names.size()) sources[j].name = layout_.names[j];
      if (sheet_ != nullptr && !sheet_->has_values(j, layout_.first_line))
        sources[j].typing = Typing::text;
      sources[j].length = layout_.lengths[j];
    }
    return sources;
  }

  [[nodiscard]] std::size_t expected_cells(std::size_t bytes) const {
    if (bytes > file_.room()) return bytes;
    std::size_t lines = 0;
    for (std::string_view rest = text_.substr(0, bytes); !rest.empty(); take_line(rest)) ++lines;
    return std::min(lines * table_.columns.size(), bytes + 1);
  }

  void scan(std::size_t bytes) {
    CellStore store(expected_cells(bytes), file_.room());
    std::vector<double> values(table_.columns.size());
    DataRows rows(text_, layout_, request_, table_);
    while (const io::Record* record = rows.next()) {
      if (table_.lines.size() % 64 == 0) Interrupt::poll();
      double* out = values.data();
      for (std::size_t j = 0; j < layout_.width; ++j)
        out = columns_.read(j, (*record)[j], record->line(), out);
      store.append(values);
      rows.count(values);
      table_.lines.push_back(record->line());
      file_.reached(text_.size() - rows.unread_bytes());
      if (text_.size() - rows.unread_bytes() > bytes) break;
    }
    std::move(store).move_into(table_);
    others_ = rows.others();
  }

  [[nodiscard]] std::string line_list(const std::vector<std::size_t>& lines) const {
    std::vector<std::string> numbers(lines.size());
    std::ranges::transform(lines, numbers.begin(), [](auto line) { return std::to_string(line); });
    return fmt::format("{}{} {}", table_.line_word, lines.size() == 1 ? "" : "s", some_of(numbers));
  }

  void describe() {
    std::vector<std::string> parts;
    if (sheet_ == nullptr) {
      parts = {"CSV", layout_.width > 1 ? "separated by " + separator_name(layout_.separator)
                                        : "one column"};
    }
    parts.push_back(table_.named ? "header on " + line_list({layout_.header_line}) : "no header");
    if (!layout_.skipped_lines.empty())
      parts.push_back(line_list(layout_.skipped_lines) + " skipped");
    if (others_.empty > 0) parts.push_back(counted(others_.empty, "empty row") + " skipped");
    std::ranges::copy(columns_.habits(), std::back_inserter(parts));
    table_.description = fmt::format("{}", fmt::join(parts, ", "));
  }

  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    table_.warnings.push_back(table_.source + ": " +
                              message(format, std::forward<Arguments>(arguments)...).text);
  }

  void warn() {
    if (!layout_.skipped_lines.empty()) {
      say("skipped {} above the data, as titles, comments or units. `skip_rows` says where the "
          "table starts.",
          line_list(layout_.skipped_lines));
    }
    if (layout_.doubtful_header) {
      say("{} is taken for the header, although it holds numbers. Give `header=false` if it is a "
          "row, or `header=true`.",
          line_list({layout_.header_line}));
    }
    if (others_.first_empty > 0) {
      say("skipped empty rows, the first on {}.", line_list({others_.first_empty}));
    }
    if (!others_.skipped.empty()) {
      say("skipped {}: comments, repeated headers, totals or notes are not data.",
          line_list(others_.skipped));
    }
    if (!others_.doubtful.empty()) {
      say("{} may hold totals or notes, but could be data too, and is read as such. Remove what is "
          "not data.",
          line_list(others_.doubtful));
    }
  }

  const io::Bytes& file_;
  std::string_view text_;
  const Request& request_;
  const Sheet* sheet_;
  Layout layout_;
  Table table_;
  ColumnSet columns_;
  OtherLines others_;
};

}  // namespace

Table read_csv(const io::Bytes& text, const Request& request, const std::string& source,
               const Sheet* sheet) {
  return CsvReader(text, request, source, sheet).read();
}

}  // namespace rankstream::table
