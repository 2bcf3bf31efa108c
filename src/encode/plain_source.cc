#include "encode/plain_source.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "encode/sparse_block.h"
#include "kernels/integers.h"

namespace rankstream::encode {
namespace {

class PlainBlock final : public FloatBlock {
 public:
  PlainBlock(const PlainSource& source, std::size_t capacity)
      : source_(source),
        reader_(source.coder().table(), source.coder().fences()),
        features_(capacity, source.features()) {}

  void read(Rows rows) override {
    source_.load(rows, chosen_, reader_);
    const PlainCoder& plain = *source_.coder().plain();
    for (std::size_t i = 0; i < rows.count; ++i)
      plain.encode(reader_.cells(i, scratch_), features_.view().row(i));
    hold(features_.view().row_range(0, rows.count));
  }

 private:
  const PlainSource& source_;
  table::RowReader reader_;
  RowList chosen_;
  FloatMatrix features_;
  std::vector<double> scratch_;
};

}  // namespace

PlainCoder::PlainCoder(const TableCoder& coder, bool mostly_zero)
    : layout(coder.encoder()), coder_(coder), narrow_(3, layout.features()) {
  const Encoder& encoder = coder.encoder();
  for (const NumberCode& code : encoder.numbers) {
    const std::size_t column = coder.columns()[code.input];
    const std::size_t feature = layout.firsts[code.input];
    if (column == absent) {
      zeros_.push_back(feature);
    } else if (!runs_.empty() && runs_.back().column + runs_.back().count == column &&
               runs_.back().feature + runs_.back().count == feature) {
      ++runs_.back().count;
    } else {
      runs_.push_back({column, feature, 1});
    }
  }
  for (auto& [column, first, count, affine] : runs_) {
    bool exact = true;
    for (std::size_t j = first; j < first + count; ++j) {
      narrow_(0, j) = static_cast<float>(layout.fill[j]);
      narrow_(1, j) = static_cast<float>(layout.offset[j]);
      narrow_(2, j) = static_cast<float>(layout.factor[j]);
      exact = exact && narrow_(0, j) == layout.fill[j] && narrow_(1, j) == layout.offset[j];
    }
    affine = {&layout.fill[first], &layout.offset[first], &narrow_(2, first),
              exact ? &narrow_(0, first) : nullptr, exact ? &narrow_(1, first) : nullptr};
  }
  if ((mostly_zero || encoder.scale == Scale::sparse || coder.table().is_mostly_empty()) &&
      is_affine(coder.spec(), encoder))
    sparse = sparse_layout(coder, layout);
}

void PlainCoder::encode(ArrayView::Pointer cells, float* features) const {
  for (const auto& [column, j, count, affine] : runs_)
    kernels::scale_cells(table::advance(cells, column), count, affine, features + j);
  const std::vector<std::size_t>& columns = coder_.columns();
  for (std::size_t c = 0; const CategoryCode& code : coder_.encoder().categories) {
    float* first = features + layout.firsts[code.input];
    std::fill_n(first, code.width(), 0.0F);
    const std::size_t column = columns[code.input];
    const std::size_t k =
        code.indicator(coder_.level(c++, column == absent ? 0 : table::cell_at(cells, column)));
    if (k != absent && column != absent) first[k] = 1;
  }
  for (float* flag = features + layout.given_features(); const std::size_t input : layout.flagged)
    *flag++ = columns[input] != absent && std::isnan(table::cell_at(cells, columns[input])) ? 1 : 0;
  for (const std::size_t j : zeros_)
    features[j] = static_cast<float>(-layout.offset[j] * layout.factor[j]);
}

void PlainSource::load(Rows rows, RowList& chosen, table::RowReader& reader) const {
  chosen.resize(rows.count);
  for (std::size_t i = 0; i < rows.count; ++i) chosen[i] = rows_[rows[i]];
  reader.load(chosen);
}

std::unique_ptr<RowBlock> PlainSource::open(std::size_t capacity) const {
  if (plain_.sparse) return open_sparse(*this, *plain_.sparse, capacity);
  return std::make_unique<PlainBlock>(*this, capacity);
}

bool PlainSource::has_entries() const { return plain_.sparse && plain_.sparse->zeros_length == 0; }

// A column of integers has one scale, so a far larger factor would leave the others too few bits.
bool PlainSource::has_bytes() const {
  const table::Table& table = coder_.table();
  if (table.sparse || plain_.sparse || features() == 0 ||
      !std::holds_alternative<const std::uint8_t*>(table.cells.data) ||
      !is_affine(coder_.spec(), coder_.encoder()))
    return false;
  constexpr double widest_ratio = 128;
  const auto [least, most] = std::ranges::minmax(plain_.layout.factor);
  return most <= widest_ratio * least;
}

RowProduct PlainSource::integer_product(ConstView m) const {
  const std::size_t width = coder_.table().columns.size();
  FloatMatrix scaled(width, m.columns);
  for (std::size_t j = 0; j < features(); ++j) {
    blend(0, scaled.view().row_range(coder_.columns()[j], 1),
          static_cast<float>(plain_.layout.factor[j]), m.row_range(j, 1));
  }
  kernels::IntegerMatrix whole(scaled);
  std::vector<double> offsets(width);
  for (std::size_t j = 0; j < features(); ++j)
    offsets[coder_.columns()[j]] = -plain_.layout.offset[j];
  FloatMatrix bias = whole.times(offsets);
  return [this, width, whole = std::move(whole), bias = std::move(bias)](Rows all, View out) {
    table::RowReader reader(coder_.table());
    FloatMatrix packed = FloatMatrix::for_overwrite(block_rows(), whole.words.rows());
    RowList chosen;
    std::vector<double> unused;
    in_blocks(all, block_rows(), [&](Rows some) {
      load(some, chosen, reader);
      for (std::size_t i = 0; i < some.count; ++i) {
        whole.pack({std::get<const std::uint8_t*>(reader.cells(i, unused)), width},
                   packed.view().row(i));
      }
      kernels::multiply_bytes(packed, whole, bias.view().data,
                              out.row_range(some.first - all.first, some.count));
    });
  };
}

}  // namespace rankstream::encode
