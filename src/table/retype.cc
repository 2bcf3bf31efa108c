#include <algorithm>
#include <cmath>

#include "io/date.h"
#include "table/column_source.h"
#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

class HeldCells final : public ColumnCells {
 public:
  HeldCells(const Table& table, const std::vector<double>& batch, std::size_t column)
      : table_(&table), batch_(&batch), column_(column) {}

  bool numbers(Range rows, double* out, std::size_t step) const override {
    for (std::size_t i = 0; i < rows.count; ++i) out[i * step] = at(rows.first + i);
    return true;
  }

  [[nodiscard]] std::string_view text(std::size_t row, std::string& scratch) const override {
    const double cell = at(row);
    const Column& column = table_->columns[column_];
    if (std::isnan(cell)) return {};
    if (column.kind == Kind::text) return column.levels[static_cast<std::size_t>(cell)];
    if (column.type == CellType::truth) return cell != 0 ? "True" : "False";
    return scratch = column.kind == Kind::date ? io::format_date(cell) : spell_number(cell);
  }

 private:
  [[nodiscard]] double at(std::size_t row) const {
    return (*batch_)[row * table_->columns.size() + column_];
  }

  const Table* table_;
  const std::vector<double>* batch_;
  std::size_t column_;
};

class HeldColumns final : public ColumnSource {
 public:
  explicit HeldColumns(const Table& table) : table_(table) {
    expected_rows = table.rows();
    for (const Column& column : table.columns) {
      using enum TypedColumn::Type;
      columns.push_back({column.name, column.kind == Kind::date ? date : number});
      if (column.kind == Kind::text)
        columns.back().type = column.reading->literal ? category : text;
      if (column.type == CellType::truth) columns.back().type = truth;
      columns.back().levels = column.type.value_or(CellType::text);
    }
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    std::vector<double> batch;
    std::vector<HeldCells> cells;
    cells.reserve(chosen.size());
    std::vector<const ColumnCells*> pointers;
    pointers.reserve(chosen.size());
    for (const std::size_t j : chosen) pointers.push_back(&cells.emplace_back(table_, batch, j));
    const std::size_t width = table_.columns.size();
    const std::size_t most = mebibyte / 8 / width + 1;
    for (std::size_t first = 0; first < table_.rows(); first += most) {
      const std::size_t count = std::min(most, table_.rows() - first);
      batch.resize(count * width);
      for (std::size_t i = 0; i < count; ++i) {
        for (const std::size_t j : chosen) batch[i * width + j] = table_.at(first + i, j);
      }
      if (!take(count, pointers)) return;
    }
  }

 private:
  const Table& table_;
};

// Whether reading a column under a model's rule would leave it as it is.
bool needs_no_reading(const Column& column, const ColumnRule& rule, const Dialect& dialect) {
  if (rule.target || column.type || column.kind == Kind::date) return false;
  // The model may know it by the entries of its vectors.
  std::vector<double> entries;
  const auto is_vector = [&](const std::string& text) { return parse_vector(trim(text), entries); };
  if (!rule.kind) return !column.name.empty() && std::ranges::none_of(column.levels, is_vector);
  if (column.kind != rule.kind || rule.reading->compact || rule.reading->null_is_none) return false;
  return std::ranges::none_of(
      column.levels, [&](const std::string& level) { return is_missing(trim(level), dialect); });
}

}  // namespace

Table retyped(Table table, const Request& request) {
  table.index_base = request.dialect.index_base;
  if (!table.places.empty()) return table;
  const std::vector<ColumnRule> rules =
      request.rules ? request.rules(table) : std::vector<ColumnRule>();
  const bool changes =
      std::ranges::any_of(table.columns,
                          [](const Column& column) {
                            return column.kind != Kind::number || column.type == CellType::truth;
                          }) ||
      std::ranges::any_of(rules, [](const ColumnRule& rule) {
        return rule.kind.value_or(Kind::number) != Kind::number || rule.reading->compact;
      });
  const auto is_ready = [&](const Column& column, const ColumnRule& rule) {
    return needs_no_reading(column, rule, request.dialect);
  };
  const bool ready = !request.infer && std::ranges::equal(table.columns, rules, is_ready);
  if ((ready || !changes) && (table.sparse || missing_codes(request.dialect).empty())) {
    for (std::size_t j = 0; j < rules.size(); ++j) table.columns[j].reading = rules[j].reading;
    return table;
  }
  HeldColumns source(table);
  return read_columns(source, request,
                      {.source = table.source,
                       .named = table.named,
                       .numbered = table.numbered,
                       .labels = table.labels,
                       .index_base = table.index_base,
                       .images = table.images,
                       .description = table.description,
                       .warnings = table.warnings});
}

}  // namespace rankstream::table
