#include "features/sparse_block.h"

#include <cmath>
#include <span>

namespace rankstream::features {
namespace {

void add_multiple(float weight, const float* from, std::span<float> to) {
  for (std::size_t k = 0; k < to.size(); ++k) to[k] += weight * from[k];
}

class SparseBlock final : public RowBlock {
 public:
  SparseBlock(const TableSource& source, const SparseLayout& layout, std::size_t capacity)
      : source_(source), layout_(layout), ones_(capacity, 1) {}

  void read(Rows rows) override {
    rows_ = rows;
    entries_.clear();
    starts_.assign(1, 0);
    for (std::size_t i = 0; i < rows.count; ++i) {
      const std::size_t row = source_.table_rows()[rows[i]];
      for (const auto& [column, cell] : layout_.cells.row(row, scratch_)) {
        const std::size_t j = layout_.features[column];
        if (j == absent) continue;
        const double value = std::isnan(cell) ? layout_.encoding.fill[j] : cell;
        entries_.push_back({j, static_cast<float>(value * layout_.encoding.factor[j])});
      }
      starts_.push_back(entries_.size());
    }
  }

  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    FloatMatrix sums(rows_.count, m.columns);
    if (epilogue.addend.data != nullptr) blend(0, sums, epilogue.addend_scale, epilogue.addend);
    for (std::size_t i = 0; i < rows_.count; ++i) {
      for (const Entry& entry : row(i))
        add_multiple(entry.value, m.row(entry.feature), {sums.view().row(i), m.columns});
    }
    FloatMatrix common(1, m.columns);
    if (layout_.zeros_length > 0) kernels::multiply(layout_.zeros, m, common);
    kernels::Epilogue rest = epilogue;
    rest.addend = sums;
    rest.addend_scale = 1;
    kernels::multiply({ones_.data(), rows_.count, 1, 1}, common, out, rest);
  }

  void multiply_transposed(ConstView delta, View out, bool add) const override {
    if (layout_.zeros_length > 0 || !add) {
      FloatMatrix total(1, delta.columns);
      kernels::sum_rows(delta, total.view().data, false);
      kernels::multiply_transposed(layout_.zeros, total, out, kernels::onto(out, add));
    }
    for (std::size_t i = 0; i < rows_.count; ++i) {
      for (const Entry& entry : row(i))
        add_multiple(entry.value, delta.row(i), {out.row(entry.feature), out.columns});
    }
  }

  [[nodiscard]] float squared_length(std::size_t i) const override {
    float sum = layout_.zeros_length;
    for (const auto& [j, value] : row(i)) sum += value * (value + 2 * layout_.zeros(0, j));
    return std::max(sum, 0.0F);
  }

 private:
  struct Entry {
    std::size_t feature;
    float value;
  };

  [[nodiscard]] std::span<const Entry> row(std::size_t i) const {
    return std::span(entries_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

  const TableSource& source_;
  const SparseLayout& layout_;
  std::vector<float> ones_;
  Rows rows_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> starts_;
  std::vector<table::SparseCells::Entry> scratch_;
};

}  // namespace

bool is_mostly_empty(const Table& table) {
  constexpr std::size_t wide = 1000;
  constexpr std::size_t cells_per_entry = 20;
  return table.sparse && table.columns.size() >= wide &&
         table.sparse->count() * cells_per_entry < table.rows() * table.columns.size();
}

std::shared_ptr<const SparseLayout> sparse_layout(const Table& table,
                                                  const std::vector<std::size_t>& columns,
                                                  const InputEncoding& encoding) {
  const auto layout = std::make_shared<SparseLayout>(
      SparseLayout{*table.sparse, encoding, std::vector<std::size_t>(table.columns.size(), absent),
                   FloatMatrix(1, columns.size())});
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const auto zero = static_cast<float>(-encoding.offset[j] * encoding.factor[j]);
    if (std::abs(zero) > 100) return nullptr;
    layout->zeros(0, j) = zero;
    layout->zeros_length += zero * zero;
    if (columns[j] != absent) layout->features[columns[j]] = j;
  }
  return layout;
}

std::unique_ptr<RowBlock> open_sparse(const TableSource& source, const SparseLayout& layout,
                                      std::size_t capacity) {
  return std::make_unique<SparseBlock>(source, layout, capacity);
}

}  // namespace rankstream::features
