#include "encode/sparse_block.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rankstream::encode {
namespace {

using kernels::Entry;
using table::cells_per_entry;

class SparseBlock final : public RowBlock {
 public:
  SparseBlock(const PlainSource& source, const SparseLayout& layout, std::size_t capacity)
      : source_(source), layout_(layout), reader_(source.coder().table()), ones_(capacity, 1) {}

  void read(Rows rows) override {
    const table::Table& table = source_.coder().table();
    source_.load(rows, chosen_, reader_);
    entries_.clear();
    starts_.assign(1, 0);
    if (table.sparse) table.sparse->prefetch(chosen_);
    for (std::size_t i = 0; i < rows.count; ++i) {
      for (const Entry& listed : layout_.listed) entries_.push_back(listed);
      if (table.sparse) {
        add(table.sparse->row(chosen_[i], scratch_));
      } else {
        const ArrayView::Pointer cells = reader_.cells(i, unused_);
        kernels::find_nonzero(cells, table.columns.size(), places_);
        scratch_.resize(places_.size());
        for (std::size_t k = 0; k < places_.size(); ++k)
          scratch_[k] = {places_[k], table::cell_at(cells, places_[k])};
        add(scratch_);
      }
      starts_.push_back(entries_.size());
    }
  }

  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    FloatMatrix sums = FloatMatrix::for_overwrite(chosen_.size(), m.columns);
    for (std::size_t i = 0; i < sums.rows(); ++i) {
      for (const Entry& next : entries(std::min(i + 1, sums.rows() - 1))) {
        for (std::size_t j = 0; j < m.columns; j += vector_floats)
          __builtin_prefetch(&m(next.index, j));
      }
      kernels::combine_rows(entries(i), m, sums.view().row(i));
    }
    if (epilogue.addend.data != nullptr) blend(1, sums, epilogue.addend_scale, epilogue.addend);
    FloatMatrix common(1, m.columns);
    if (layout_.zeros_length > 0) kernels::multiply(layout_.zeros, m, common);
    kernels::Epilogue rest = epilogue;
    rest.addend = sums;
    rest.addend_scale = 1;
    kernels::multiply({ones_.data(), sums.rows(), 1, 1}, common, out, rest);
  }

  void multiply_transposed(ConstView delta, View out, bool add) const override {
    if (layout_.zeros_length > 0) {
      FloatMatrix total(1, delta.columns);
      kernels::sum_rows(delta, total.view().data, false);
      kernels::multiply_transposed(layout_.zeros, total, out, kernels::onto(out, add));
    } else if (!add) {
      fill(out, 0);
    }
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      for (const auto& [j, value] : entries(i))
        kernels::blend_row(1, out.row(j), value, delta.row(i), out.columns);
    }
  }

  [[nodiscard]] float squared_length(std::size_t i) const override {
    float sum = layout_.zeros_length;
    for (const auto& [j, value] : entries(i)) sum += value * (value + 2 * zero(j));
    return std::max(sum, 0.0F);
  }

  void add_squares(float* sums) const override {
    for (std::size_t j = 0; j < layout_.zeros.columns(); ++j)
      sums[j] += static_cast<float>(chosen_.size()) * zero(j) * zero(j);
    for (const auto& [j, value] : entries_) sums[j] += value * (value + 2 * zero(j));
  }

  [[nodiscard]] std::span<const Entry> entries(std::size_t i) const override {
    return std::span(entries_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

 private:
  [[nodiscard]] float zero(std::size_t j) const {
    return layout_.zeros.empty() ? 0 : layout_.zeros(0, j);
  }

  void add(std::span<const table::SparseCells::Entry> cells) {
    const std::size_t start = entries_.size();
    entries_.resize(start + cells.size());
    const std::span added = std::span(entries_).subspan(start);
    const Entry* columns = layout_.columns.data();
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const auto [feature, factor] = columns[cells[k].column];
      added[k] = {feature, static_cast<float>(cells[k].value * factor)};
    }
    const auto is_unusual = [](const Entry& entry) { return std::isnan(entry.value); };
    const std::size_t unusual = std::ranges::remove_if(added, is_unusual).size();
    if (unusual == 0) return;
    entries_.resize(entries_.size() - unusual);
    for (const auto& [column, cell] : cells) {
      const auto [feature, factor] = layout_.columns[column];
      if (std::isnan(cell * factor) && feature != SparseLayout::unused) add_unusual(feature, cell);
    }
  }

  // A gap, or a feature that every row lists.
  void add_unusual(std::size_t j, double cell) {
    const PlainLayout& encoding = layout_.encoding;
    if (std::isnan(cell)) cell = encoding.fill[j];
    if (layout_.listed.empty() || encoding.offset[j] == 0) {
      entries_.push_back(
          {static_cast<std::uint32_t>(j), static_cast<float>(cell * encoding.factor[j])});
      return;
    }
    const auto place = std::ranges::lower_bound(layout_.listed, j, {}, &Entry::index);
    entries_[starts_.back() + static_cast<std::size_t>(place - layout_.listed.begin())].value =
        static_cast<float>((cell - encoding.offset[j]) * encoding.factor[j]);
  }

  const PlainSource& source_;
  const SparseLayout& layout_;
  table::RowReader reader_;
  std::vector<float> ones_;
  RowList chosen_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> starts_;
  std::vector<table::SparseCells::Entry> scratch_;
  std::vector<std::uint32_t> places_;
  std::vector<double> unused_;
};

}  // namespace

std::shared_ptr<const SparseLayout> sparse_layout(const TableCoder& coder,
                                                  const PlainLayout& encoding) {
  const std::vector<std::size_t>& columns = coder.columns();
  const auto layout = std::make_shared<SparseLayout>(SparseLayout{
      encoding, std::vector(coder.table().columns.size(), Entry{SparseLayout::unused, NAN})});
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j] != absent)
      layout->columns[columns[j]] = {static_cast<std::uint32_t>(j),
                                     static_cast<float>(encoding.factor[j])};
    if (encoding.offset[j] == 0) continue;
    layout->listed.push_back({static_cast<std::uint32_t>(j),
                              static_cast<float>(-encoding.offset[j] * encoding.factor[j])});
  }
  if (coder.encoder().scale == Scale::sparse ||
      layout->listed.size() * cells_per_entry < columns.size()) {
    for (const Entry& listed : layout->listed) {
      if (columns[listed.index] != absent) layout->columns[columns[listed.index]].value = NAN;
    }
    return layout;
  }
  layout->zeros = FloatMatrix(1, columns.size());
  for (const auto& [j, zero] : std::exchange(layout->listed, {})) {
    if (std::abs(zero) > 100) return nullptr;
    layout->zeros(0, j) = zero;
    layout->zeros_length += zero * zero;
  }
  return layout;
}

std::unique_ptr<RowBlock> open_sparse(const PlainSource& source, const SparseLayout& layout,
                                      std::size_t capacity) {
  return std::make_unique<SparseBlock>(source, layout, capacity);
}

}  // namespace rankstream::encode
