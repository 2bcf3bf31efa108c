#include "data/table_source.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/text.h"
#include "data/scaling.h"
#include "data/sparse_block.h"
#include "formats/unicode.h"

namespace rankstream::data {
namespace {

class TableBlock final : public FloatBlock {
 public:
  TableBlock(const TableSource& source, std::size_t capacity)
      : source_(source), features_(capacity, source.features()) {}

  void load(Rows rows) override {
    source_.encode(rows, features_, scratch_);
    hold(features_.view().row_range(0, rows.count));
  }

 private:
  const TableSource& source_;
  FloatMatrix features_;
  std::vector<double> scratch_;
};

void prefetch(const ArrayView& cells, std::size_t row) {
  std::visit(
      [&](auto* start) {
        constexpr std::size_t line = 64 / sizeof *start;
        const std::size_t ahead = std::min(cells.columns, 16 * line);
        for (std::size_t j = 0; j < ahead; j += line)
          __builtin_prefetch(start + row * cells.stride + j);
      },
      cells.data);
}

}  // namespace

TableSource::TableSource(const Table& table, RowList rows, const Preprocessing& preprocessing)
    : table_(table), rows_(std::move(rows)), encoding_(preprocessing.inputs) {
  const Schema& schema = preprocessing.schema;
  const Match match = match_columns(schema, table);
  require_inputs(schema, table, match);
  columns_ = match.inputs;
  std::size_t feature = 0;
  auto categories = encoding_.categories.begin();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::size_t column = columns_[i];
    const bool text = schema.fields[schema.inputs[i]].kind == Kind::text;
    const std::size_t width = text ? categories->width() : 1;
    if (column == absent) {
      for (std::size_t k = 0; k < width; ++k) zeros_.push_back(feature + k);
    } else if (text) {
      add_lookup(column, feature, *categories);
    } else if (!runs_.empty() && runs_.back().column + runs_.back().count == column &&
               runs_.back().feature + runs_.back().count == feature) {
      ++runs_.back().count;
    } else {
      runs_.push_back({column, feature, 1});
    }
    feature += width;
    if (text) ++categories;
  }
  point_at_constants();
  if (is_mostly_empty(table) && encoding_.categories.empty())
    sparse_ = sparse_layout(table, columns_, encoding_);
}

void TableSource::point_at_constants() {
  narrow_ = FloatMatrix(3, features());
  const View floats = narrow_;
  for (auto& [column, first, count, affine] : runs_) {
    bool exact = true;
    for (std::size_t j = first; j < first + count; ++j) {
      floats(0, j) = static_cast<float>(encoding_.fill[j]);
      floats(1, j) = static_cast<float>(encoding_.offset[j]);
      floats(2, j) = static_cast<float>(encoding_.factor[j]);
      exact = exact && floats(0, j) == encoding_.fill[j] && floats(1, j) == encoding_.offset[j];
    }
    affine = {&encoding_.fill[first], &encoding_.offset[first], &floats(2, first),
              exact ? &floats(0, first) : nullptr, exact ? &floats(1, first) : nullptr};
  }
}

void TableSource::add_lookup(std::size_t column, std::size_t feature,
                             const Categories& categories) {
  std::map<std::string, std::size_t> known;
  for (std::size_t k = 0; k < categories.levels.size(); ++k) {
    known.emplace(formats::fold(categories.levels[k]), k);
  }
  Lookup lookup{column,
                feature,
                categories.width(),
                categories.pooled ? categories.levels.size() : absent,
                {}};
  for (const std::string& level : table_.columns[column].levels) {
    auto found = known.find(formats::fold(level));
    // pandas writes the code 101 as 101.0 once its column has a gap.
    if (found == known.end() && level.ends_with(".0"))
      found = known.find(level.substr(0, level.size() - 2));
    if (found == known.end()) found = known.find(level + ".0");
    lookup.slots.push_back(found != known.end() ? found->second : absent);
  }
  lookups_.push_back(std::move(lookup));
}

std::unique_ptr<RowBlock> TableSource::open(std::size_t capacity) const {
  if (sparse_) return open_sparse(*this, *sparse_, capacity);
  return std::make_unique<TableBlock>(*this, capacity);
}

void TableSource::encode(Rows rows, View out, std::vector<double>& scratch) const {
  constexpr std::size_t lookahead = 3;
  for (std::size_t i = 0; i < rows.count; ++i) {
    if (!table_.sparse && i + lookahead < rows.count) {
      prefetch(table_.cells, rows_[rows[i + lookahead]]);
    }
    const ArrayView::Pointer cells = table_.row(rows_[rows[i]], scratch);
    float* features = out.row(i);
    for (const auto& [column, j, count, affine] : runs_) {
      kernels::scale_cells(formats::advance(cells, column), count, affine, features + j);
    }
    for (const Lookup& lookup : lookups_) {
      const double code = formats::cell_at(cells, lookup.column);
      if (std::isnan(code)) {
        std::copy_n(&encoding_.fill[lookup.feature], lookup.width, features + lookup.feature);
        continue;
      }
      std::fill_n(features + lookup.feature, lookup.width, 0.0F);
      const std::size_t slot =
          std::min(lookup.slots[static_cast<std::size_t>(code)], lookup.otherwise);
      if (slot != absent) features[lookup.feature + slot] = 1;
    }
    for (const std::size_t j : zeros_) {
      features[j] = static_cast<float>(-encoding_.offset[j] * encoding_.factor[j]);
    }
  }
}

void TableSource::audit(const std::vector<Summary>& summaries, Warnings& warnings) const {
  constexpr std::size_t most_reported = 10;
  std::size_t with_gaps = 0;
  std::size_t mentioned = 0;
  for (const std::size_t column : columns_) {
    if (column == absent) continue;
    ++mentioned;
    require_within({table_, rows_}, column, summaries[column], largest_input);
    if (summaries[column].gaps && ++with_gaps <= most_reported) warn_of_gaps(column, warnings);
  }
  if (with_gaps > most_reported) {
    warnings.add("{}: {} more columns have missing cells, which are filled likewise.",
                 table_.source, with_gaps - most_reported);
  }
  if (table_.open_ended && mentioned + 1 < table_.columns.size()) {
    warnings.add("{}: its feature indices go up to {}. Those that the model lacks are left out.",
                 table_.source, table_.columns[table_.columns.size() - 2].name);
  }
}

void TableSource::warn_of_unseen(Warnings& warnings) const {
  for (const Lookup& lookup : lookups_) warn_of_unseen(lookup, warnings);
}

void TableSource::warn_of_gaps(std::size_t column, Warnings& warnings) const {
  const auto is_gap = [&](std::size_t row) { return std::isnan(table_.at(row, column)); };
  const auto first = std::ranges::find_if(rows_, is_gap);
  if (first == rows_.end()) return;
  const auto more = std::count_if(first + 1, rows_.end(), is_gap);
  warnings.add("{}: the cell is missing{}. The {} of the training rows is used instead.",
               table_.place(*first, column),
               more > 0 ? fmt::format(", like {} more below it", more) : "",
               table_.columns[column].kind == Kind::text ? "commonest level" : "mean");
}

void TableSource::warn_of_unseen(const Lookup& lookup, Warnings& warnings) const {
  const auto code = [&](std::size_t row) { return table_.at(row, lookup.column); };
  const auto is_unseen = [&](std::size_t row) {
    return !std::isnan(code(row)) && lookup.slots[static_cast<std::size_t>(code(row))] == absent;
  };
  const auto first = std::ranges::find_if(rows_, is_unseen);
  if (first == rows_.end()) return;
  const std::string& level =
      table_.columns[lookup.column].levels[static_cast<std::size_t>(code(*first))];
  warnings.add(
      "{}: the category {} was {} ({} like this in the column).",
      table_.place(*first, lookup.column), in_quotes(level),
      lookup.otherwise == absent ? "not seen in training, so it counts as none of the known ones"
                                 : "rare or not seen in training, so it counts as a rare one",
      counted(static_cast<std::size_t>(std::count_if(first, rows_.end(), is_unseen)), "row"));
}

}  // namespace rankstream::data
