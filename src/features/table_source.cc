#include "features/table_source.h"

#include <algorithm>
#include <cmath>

#include "features/match.h"
#include "features/sparse_block.h"
#include "kernels/bytes.h"
#include "table/row_reader.h"

namespace rankstream::features {
namespace {

class TableBlock final : public FloatBlock {
 public:
  TableBlock(const TableSource& source, std::size_t capacity)
      : source_(source),
        reader_(source.table(), source.fences()),
        features_(capacity, source.features()) {}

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

TableSource::TableSource(const Table& table, RowList rows, const Preprocessing& preprocessing,
                         bool mostly_zero)
    : table_(table), rows_(std::move(rows)), encoding_(preprocessing.inputs) {
  const Schema& schema = preprocessing.schema;
  const Match match = match_columns(schema, table);
  require_inputs(schema, table, match);
  columns_ = match.inputs;
  doubt_ = match.doubt;
  fences_ = fences_on(schema, columns_);
  for (const std::size_t input : encoding_.flagged) flagged_.push_back(columns_[input]);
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
  if ((mostly_zero || encoding_.scale == Scale::sparse || is_mostly_empty(table)) &&
      preprocessing.is_affine())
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
  const auto fill = std::span(encoding_.fill).subspan(feature, categories.levels.size());
  const auto filled = static_cast<std::size_t>(std::ranges::find(fill, 1.0) - fill.begin());
  if (filled == fill.size()) {
    lookup.for_gap = categories.pooled ? "a rare level" : "none of the known levels";
  } else {
    lookup.for_gap =
        categories.levels[filled].empty() ? "a level of its own" : "the commonest level";
  }
  lookups_.push_back(std::move(lookup));
}

std::unique_ptr<RowBlock> TableSource::open(std::size_t capacity) const {
  if (sparse_) return open_sparse(*this, *sparse_, capacity);
  return std::make_unique<TableBlock>(*this, capacity);
}

bool TableSource::has_entries() const { return sparse_ && sparse_->zeros_length == 0; }

// A column of integers has one scale, so a far larger factor would leave the others too few bits.
bool TableSource::has_bytes() const {
  if (table_.sparse || sparse_ || !lookups_.empty() || !fences_.empty() || !flagged_.empty() ||
      features() == 0 || !std::holds_alternative<const std::uint8_t*>(table_.cells.data)) {
    return false;
  }
  constexpr double widest_ratio = 128;
  const auto [least, most] = std::ranges::minmax(encoding_.factor);
  return most <= widest_ratio * least;
}

RowProduct TableSource::integer_product(ConstView m) const {
  const std::size_t width = table_.columns.size();
  FloatMatrix scaled(width, m.columns);
  for (std::size_t j = 0; j < features(); ++j) {
    blend(0, scaled.view().row_range(columns_[j], 1), static_cast<float>(encoding_.factor[j]),
          m.row_range(j, 1));
  }
  kernels::IntegerMatrix whole(scaled);
  std::vector<double> offsets(width);
  for (std::size_t j = 0; j < features(); ++j) offsets[columns_[j]] = -encoding_.offset[j];
  FloatMatrix bias = whole.times(offsets);
  return [this, width, whole = std::move(whole), bias = std::move(bias)](Rows all, View out) {
    table::RowReader reader(table_);
    FloatMatrix pairs = FloatMatrix::for_overwrite(block_rows(), divide_up(width, 2));
    RowList chosen;
    std::vector<double> unused;
    in_blocks(all, block_rows(), [&](Rows some) {
      chosen.resize(some.count);
      for (std::size_t i = 0; i < some.count; ++i) chosen[i] = rows_[some[i]];
      reader.load(chosen);
      for (std::size_t i = 0; i < some.count; ++i) {
        kernels::widen_bytes(std::get<const std::uint8_t*>(reader.cells(i, unused)), width,
                             pairs.view().row(i));
      }
      kernels::multiply_bytes(pairs, whole, bias.view().data,
                              out.row_range(some.first - all.first, some.count));
    });
  };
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
  for (float* flag = features + this->features() - flagged_.size();
       const std::size_t column : flagged_)
    *flag++ = column != absent && std::isnan(table::cell_at(cells, column)) ? 1 : 0;
  for (const std::size_t j : zeros_) {
    features[j] = static_cast<float>(-encoding_.offset[j] * encoding_.factor[j]);
  }
}

}  // namespace rankstream::features
