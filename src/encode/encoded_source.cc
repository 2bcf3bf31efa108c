#include "encode/encoded_source.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "core/random.h"
#include "kernels/cells.h"
#include "kernels/lookup.h"

namespace rankstream::encode {
namespace {

using kernels::Entry;

constexpr std::size_t noise_starts = 4096;

class EncodedBlock final : public RowBlock {
 public:
  EncodedBlock(const RowSupply& supply, const Layout& layout, ConstView fixed_table,
               std::size_t capacity)
      : supply_(supply),
        layout_(layout),
        fixed_table_(fixed_table),
        encoder_(supply.coder->encoder()),
        dense_(capacity, layout.dense),
        lookups_(capacity * layout.most_lookups + 2),
        starts_(capacity + 1) {
    const Wanted wanted = layout.encoding.wanted();
    const CodedRows* coded = supply.coded;
    cached_ = coded != nullptr &&
              (!wanted.numbers || coded->numbers.columns() == encoder_.numbers.size()) &&
              (!wanted.projected || !coded->projected.empty());
  }

  void read(Rows rows) override {
    rows_ = rows.count;
    if (!cached_) {
      chosen_.resize(rows.count);
      for (std::size_t i = 0; i < rows.count; ++i) chosen_[i] = supply_.rows[rows[i]];
      supply_.coder->code(chosen_, layout_.encoding.wanted(), own_);
    }
    const CodedRows& coded = cached_ ? *supply_.coded : own_;
    const Rows places = cached_ ? rows : Rows{0, rows.count};
    read_numbers(coded, places, rows.first);
    sparse_.clear();
    sparse_starts_.assign(1, 0);
    for (std::size_t i = 0; i < rows.count; ++i) {
      if (layout_.encoding.statistics)
        read_statistics(coded, places[i], rows[i], dense_.view().row(i));
      starts_[i + 1] = read_lookups(coded, places[i], starts_[i]);
      if (layout_.sparse == 0) continue;
      const Entry* entries = coded.entries.data();
      sparse_.insert(sparse_.end(), entries + coded.starts[places[i]],
                     entries + coded.starts[places[i] + 1]);
      sparse_starts_.push_back(sparse_.size());
    }
    const auto head = static_cast<std::uint32_t>(layout_.head());
    for (Entry& entry : sparse_) entry.index += head;
  }

  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    kernels::Epilogue rest = epilogue;
    if (m.rows > layout_.dense) {
      const View sums = room(sums_, dense_.rows(), m.columns).row_range(0, rows_);
      fill(sums, 0);
      if (epilogue.addend.data != nullptr) blend(1, sums, epilogue.addend_scale, epilogue.addend);
      kernels::look_up({lookups_.data(), starts_.data()}, running_sums(m), sums);
      if (m.rows > layout_.head())
        kernels::look_up({sparse_.data(), sparse_starts_.data()}, m, sums);
      rest.addend = sums;
      rest.addend_scale = 1;
    }
    kernels::multiply(floats(), m.row_range(0, layout_.dense), out, rest, precision_);
  }

  void multiply_transposed(ConstView delta, View out, bool add) const override {
    const View first = out.row_range(0, layout_.dense);
    kernels::multiply_transposed(floats(), delta, first, kernels::onto(first, add), precision_);
    if (out.rows == layout_.dense) return;
    const View looked_up = out.row_range(layout_.dense, layout_.looked_up());
    if (!add) fill(out.row_range(layout_.dense, out.rows - layout_.dense), 0);
    const View table = add ? room(table_, looked_up.rows, out.columns) : looked_up;
    if (add) fill(table, 0);
    kernels::scatter({lookups_.data(), starts_.data()}, delta, table);
    kernels::sum_chains_backwards(layout_.chained.data(), table);
    if (add) blend(1, looked_up, 1, table);
    if (out.rows > layout_.head())
      kernels::scatter({sparse_.data(), sparse_starts_.data()}, delta, out);
  }

  // Only the search for principal directions asks for these two, and it looks at the numbers alone.
  [[nodiscard]] float squared_length(std::size_t row) const override {
    return kernels::squared_length(floats().row(row), layout_.dense);
  }
  void add_squares(float* sums) const override {
    for (std::size_t i = 0; i < rows_; ++i) {
      for (std::size_t j = 0; j < layout_.dense; ++j) sums[j] += dense_(i, j) * dense_(i, j);
    }
  }

  [[nodiscard]] ConstView floats() const override { return dense_.view().row_range(0, rows_); }
  [[nodiscard]] std::span<const Entry> entries(std::size_t row) const override {
    return std::span(sparse_).subspan(sparse_starts_[row],
                                      sparse_starts_[row + 1] - sparse_starts_[row]);
  }

 private:
  static View room(FloatMatrix& matrix, std::size_t rows, std::size_t columns) {
    if (matrix.columns() != columns) matrix = FloatMatrix(rows, columns);
    return matrix;
  }

  [[nodiscard]] ConstView running_sums(ConstView m) const {
    if (fixed_table_.data != nullptr) return fixed_table_;
    const View table = room(table_, layout_.looked_up(), m.columns);
    kernels::sum_chains(m.row_range(layout_.dense, table.rows), layout_.chained.data(), table);
    return table;
  }

  void read_numbers(const CodedRows& coded, Rows rows, std::size_t first) {
    const bool projected = layout_.encoding.rank > 0;
    const ConstView all = projected ? coded.projected : coded.numbers;
    const View out = dense_.view().row_range(0, rows.count).column_range(0, layout_.numbers);
    const ConstView gathered = gather(all.column_range(0, out.columns), rows, out);
    if (gathered.data != out.data) copy(gathered, out);
    for (std::size_t i = 0; i < rows.count && projected; ++i)
      std::transform(out.row(i), out.row(i) + out.columns, layout_.scales.data(), out.row(i),
                     std::multiplies());
    if (layout_.encoding.clipped) kernels::clip_softly(out, clipping_bound);
    if (supply_.jitter != nullptr) supply_.jitter->add(out, first);
  }

  void read_statistics(const CodedRows& coded, std::size_t place, std::size_t row,
                       float* out) const {
    const std::size_t count = layout_.dense - layout_.numbers;
    out += layout_.numbers;
    if (!supply_.statistics.empty()) {
      std::copy_n(&supply_.statistics[row * count], count, out);
      return;
    }
    for (std::size_t c = 0; c < encoder_.categories.size(); ++c) {
      const CategoryCode& code = encoder_.categories[c];
      if (!code.has_statistics) continue;
      const std::size_t level = coded.levels[place * encoder_.categories.size() + c];
      out = std::copy_n(code.statistics.view().row(level), encoder_.statistics_width, out);
    }
  }

  // A number lies between two knots, and takes from the running sum at each. That at its anchor is
  // 0. Whether an entry counts is a toss-up, so each is written, and kept by adding the outcome.
  std::size_t read_lookups(const CodedRows& coded, std::size_t row, std::size_t end) {
    Entry* entries = lookups_.data();
    for (const auto& [number, first, bins, anchor, height, gap, apart] : layout_.ramps) {
      const float place = coded.places(row, number);
      if (std::isnan(place)) {
        if (gap) entries[end++] = {*gap, 1};
        continue;
      }
      if (bins == 0) continue;
      const float signed_distance = place * static_cast<float>(bins) - static_cast<float>(anchor);
      for (std::uint32_t k = 0; k < bins && apart; ++k) {
        const float past = k < bins - anchor
                               ? signed_distance - static_cast<float>(k)
                               : -signed_distance - static_cast<float>(k - (bins - anchor));
        entries[end++] = {first + k, std::clamp(past, 0.0F, 1.0F) * height};
      }
      if (apart) continue;
      const float distance = std::abs(signed_distance);
      const auto whole = static_cast<std::uint32_t>(distance);
      const float part = distance - static_cast<float>(whole);
      const std::uint32_t next = first + whole + (signed_distance < 0 ? bins - anchor : 0);
      entries[end] = {next - 1, (1 - part) * height};
      end += whole > 0 ? 1 : 0;
      entries[end] = {next, part * height};
      end += part > 0 ? 1 : 0;
    }
    const std::size_t count = encoder_.categories.size();
    for (std::size_t c = 0; c < layout_.first_indicators.size(); ++c) {
      const std::size_t indicator = encoder_.categories[c].indicator(coded.levels[row * count + c]);
      if (indicator != absent)
        entries[end++] = {static_cast<std::uint32_t>(layout_.first_indicators[c] + indicator), 1};
    }
    return end;
  }

  const RowSupply& supply_;
  const Layout& layout_;
  ConstView fixed_table_;
  const Encoder& encoder_;
  bool cached_;
  RowList chosen_;
  CodedRows own_;
  std::size_t rows_ = 0;
  FloatMatrix dense_;
  std::vector<Entry> lookups_;
  std::vector<std::size_t> starts_;
  std::vector<Entry> sparse_;
  std::vector<std::size_t> sparse_starts_;
  mutable FloatMatrix table_;
  mutable FloatMatrix sums_;
};

}  // namespace

Jitter::Jitter(float deviation, std::size_t columns, std::uint64_t seed)
    : noise_(noise_starts + columns), seed_(seed) {
  Random random(seed, Stream::dropout, 1);
  for (float& value : noise_) value = deviation * std::numbers::sqrt3_v<float> * random.symmetric();
}

void Jitter::add(View values, std::size_t first) const {
  const std::uint64_t key = scramble(seed_, step_);
  for (std::size_t i = 0; i < values.rows; ++i) {
    const float* noise = &noise_[scramble(key, first + i) % noise_starts];
    std::transform(noise, noise + values.columns, values.row(i), values.row(i), std::plus());
  }
}

FixedLayer::FixedLayer(const Encoder& encoder, const Encoding& encoding, ConstView weights)
    : layout(encoder, encoding), table(layout.looked_up(), weights.columns) {
  kernels::sum_chains(weights.row_range(layout.dense, table.rows()), layout.chained.data(), table);
}

std::unique_ptr<RowBlock> EncodedSource::open(std::size_t capacity) const {
  return std::make_unique<EncodedBlock>(supply_, layout_, table_, capacity);
}

}  // namespace rankstream::encode
