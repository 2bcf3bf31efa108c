#include "features/table_source.h"

#include <algorithm>
#include <cmath>

#include "features/sparse_block.h"
#include "table/row_reader.h"

namespace rankstream::features {
namespace {

class TableBlock final : public FloatBlock {
 public:
  TableBlock(const TableSource& source, std::size_t capacity)
      : source_(source), reader_(source.table()), features_(capacity, source.features()) {}

  void read(Rows rows) override {
    chosen_.resize(rows.count);
    for (std::size_t i = 0; i < rows.count; ++i) chosen_[i] = source_.table_rows()[rows[i]];
    reader_.load(chosen_);
    for (std::size_t i = 0; i < rows.count; ++i)
      source_.encode(reader_.cells(i, scratch_), features_.view().row(i));
    hold(features_.view().row_range(0, rows.count));
  }

 private:
  const TableSource& source_;
  table::RowReader reader_;
  RowList chosen_;
  FloatMatrix features_;
  std::vector<double> scratch_;
};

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
  const LevelFinder finder(categories);
  Lookup lookup{column,
                feature,
                categories.width(),
                categories.pooled ? categories.levels.size() : absent,
                {}};
  for (const std::string& level : table_.columns[column].levels)
    lookup.slots.push_back(finder.find(level));
  lookups_.push_back(std::move(lookup));
}

std::unique_ptr<RowBlock> TableSource::open(std::size_t capacity) const {
  if (sparse_) return open_sparse(*this, *sparse_, capacity);
  return std::make_unique<TableBlock>(*this, capacity);
}

void TableSource::encode(ArrayView::Pointer cells, float* features) const {
  for (const auto& [column, j, count, affine] : runs_) {
    kernels::scale_cells(table::advance(cells, column), count, affine, features + j);
  }
  for (const Lookup& lookup : lookups_) {
    const double code = table::cell_at(cells, lookup.column);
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

}  // namespace rankstream::features
