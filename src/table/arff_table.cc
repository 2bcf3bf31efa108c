#include <algorithm>
#include <utility>

#include "core/interrupt.h"
#include "io/arff.h"
#include "io/date_pattern.h"
#include "io/unicode.h"
#include "table/cell_store.h"
#include "table/column_set.h"
#include "table/formats.h"

namespace rankstream::table {
namespace {

using io::ArffAttribute;

SourceColumn attribute_column(const ArffAttribute& attribute) {
  SourceColumn column{.name = io::tidy(attribute.name)};
  switch (attribute.type) {
    case ArffAttribute::Type::numeric: column.kind = Kind::number; break;
    case ArffAttribute::Type::string: column.typing = Typing::nullable; break;
    case ArffAttribute::Type::date: column.kind = Kind::date; break;
    default:
      const auto is_bit = [](const std::string& level) { return level == "0" || level == "1"; };
      column.typing = Typing::nullable;
      column.kind = std::ranges::all_of(attribute.levels, is_bit) ? Kind::number : Kind::text;
  }
  return column;
}

// What a sparse row means by leaving the attribute out.
std::string_view omitted_cell(const ArffAttribute& attribute) {
  if (attribute.type == ArffAttribute::Type::numeric) return "0";
  if (attribute.type == ArffAttribute::Type::date) return "1970-01-01";
  return attribute.levels.empty() ? std::string_view() : attribute.levels[0];
}

class ArffTable {
 public:
  ArffTable(const io::Bytes& file, const Request& request, const std::string& source)
      : file_(file),
        start_(file.view(), source),
        table_{.source = source, .named = true},
        columns_(sources(), ',', request, table_) {}

  Table read() && {
    columns_.settle([this] { scan(); });
    table_.description = table_.sparse ? "sparse ARFF" : "ARFF";
    return std::move(table_);
  }

 private:
  [[nodiscard]] std::vector<SourceColumn> sources() const {
    std::vector<SourceColumn> all(start_.attributes().size());
    std::ranges::transform(start_.attributes(), all.begin(), attribute_column);
    return all;
  }

  void scan() {
    io::ArffReader reader = start_;
    const std::size_t width = table_.columns.size();
    CellStore dense(0, file_.room());
    SparseCells::Builder sparse(file_.room());
    bool keep_sparse = false;
    std::vector<double> values;
    omitted_.reset();
    while (reader.next()) {
      Interrupt::poll();
      file_.reached(file_.size() - reader.unread_bytes());
      if (table_.lines.empty()) keep_sparse = reader.is_sparse() && width >= narrowest_sparse;
      table_.lines.push_back(reader.line());
      read_row(reader);
      if (keep_sparse) {
        sparse.append(entries_);
        continue;
      }
      values.assign(width, 0);
      for (const auto& [column, value] : entries_) values[column] = value;
      dense.append(values);
    }
    std::move(dense).move_into(table_);
    if (!keep_sparse) return;
    table_.stored.reset();
    table_.cells = {.rows = table_.lines.size(), .columns = width};
    table_.sparse = std::make_shared<const SparseCells>(std::move(sparse).finish(0, width));
  }

  // The cells that a sparse row leaves out, where they do not come to 0.
  const std::vector<SparseCells::Entry>& omitted(std::size_t line) {
    if (omitted_) return *omitted_;
    omitted_.emplace();
    for (std::size_t j = 0; j < table_.columns.size(); ++j) {
      double value = 0;
      columns_.read(j, omitted_cell(start_.attributes()[j]), line, &value);
      if (value != 0) omitted_->push_back({j, value});
    }
    return *omitted_;
  }

  void read_row(const io::ArffReader& reader) {
    std::span<const SparseCells::Entry> rest;
    if (reader.is_sparse()) rest = omitted(reader.line());
    entries_.clear();
    for (const auto& [column, text] : reader.cells()) {
      for (; !rest.empty() && rest[0].column <= column; rest = rest.subspan(1)) {
        if (rest[0].column < column) entries_.push_back(rest[0]);
      }
      double value = 0;
      const std::string& pattern = start_.attributes()[column].pattern;
      const auto date = pattern.empty() ? std::nullopt : io::to_year_first(text, pattern);
      columns_.read(column, date ? *date : text, reader.line(), &value);
      if (value != 0) entries_.push_back({column, value});
    }
    entries_.insert(entries_.end(), rest.begin(), rest.end());
  }

  const io::Bytes& file_;
  io::ArffReader start_;
  Table table_;
  ColumnSet columns_;
  std::optional<std::vector<SparseCells::Entry>> omitted_;
  std::vector<SparseCells::Entry> entries_;
};

}  // namespace

bool is_arff(std::string_view text) {
  std::string_view line;
  while (!text.empty() && (line.empty() || line.starts_with('%'))) line = trim(take_line(text));
  line = line.substr(0, line.find_first_of(" \t'\""));
  return same_word(line, "@relation") || same_word(line, "@attribute");
}

Table read_arff(const io::Bytes& file, const Request& request, const std::string& source) {
  Request spelled = request;
  spelled.dialect.decimal = '.';
  return ArffTable(file, spelled, source).read();
}

}  // namespace rankstream::table
