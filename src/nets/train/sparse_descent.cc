#include "nets/train/sparse_descent.h"

#include <algorithm>

namespace rankstream::training {
namespace {

using kernels::Entry;

void prefetch_row(ConstView weights, std::size_t row) {
  for (std::size_t j = 0; j < weights.columns; j += vector_floats)
    __builtin_prefetch(weights.row(row) + j);
}

// Multiplies by the weights as they would be with their decay, and writes the factors of their
// gradient on the tape in place of the product.
class TapedBlock final : public encode::RowBlock {
 public:
  TapedBlock(std::unique_ptr<RowBlock> block, std::size_t dense, const State& state,
             SparseDescent::Tape& tape)
      : block_(std::move(block)), dense_(dense), state_(state), tape_(tape) {}

  void read(Rows rows) override {
    block_->load(rows);
    own_ = {rows.first - tape_.first, rows.count};
    for (std::size_t i = 0; i < rows.count; ++i) {
      const std::span<const Entry> row = block_->entries(i);
      tape_.entries[own_.first + i].assign(row.begin(), row.end());
    }
  }

  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    for (std::size_t i = 0; i < own_.count; ++i) {
      for (const Entry& next : block_->entries(std::min(i + 1, own_.count - 1))) {
        __builtin_prefetch(&state_.sparse[next.index]);
        prefetch_row(m, next.index);
      }
      decayed_ = tape_.entries[own_.first + i];
      for (Entry& entry : decayed_)
        entry.value *= state_.sparse[entry.index].owed(state_.counters.decay_clock);
      kernels::combine_rows(decayed_, m, out.row(i));
    }
    kernels::Epilogue rest = epilogue;
    rest.addend = out;
    if (dense_ > 0) {
      block_->multiply(m.row_range(0, dense_), out, rest);
    } else {
      kernels::multiply({out.data, out.rows, 0, out.stride}, m.row_range(0, 0), out, rest);
    }
  }

  void multiply_transposed(ConstView delta, View out, bool add) const override {
    if (dense_ > 0) block_->multiply_transposed(delta, out, add);
    copy(delta, tape_.deltas.view().row_range(own_.first, own_.count));
  }

  [[nodiscard]] float squared_length(std::size_t row) const override {
    return block_->squared_length(row);
  }
  void add_squares(float* sums) const override { block_->add_squares(sums); }

 private:
  std::unique_ptr<RowBlock> block_;
  std::size_t dense_;
  const State& state_;
  SparseDescent::Tape& tape_;
  Range own_;
  mutable std::vector<Entry> decayed_;
};

class TapedSource final : public encode::RowSource {
 public:
  TapedSource(const RowSource& all, const State& state, SparseDescent::Tape& tape)
      : all_(all), state_(state), tape_(tape) {}

  [[nodiscard]] std::size_t rows() const override { return all_.rows(); }
  [[nodiscard]] std::size_t features() const override { return all_.features(); }
  [[nodiscard]] std::size_t block_rows() const override { return all_.block_rows(); }
  [[nodiscard]] std::unique_ptr<encode::RowBlock> open(std::size_t capacity) const override {
    return std::make_unique<TapedBlock>(all_.open(capacity), all_.dense_features(), state_, tape_);
  }

 private:
  const RowSource& all_;
  const State& state_;
  SparseDescent::Tape& tape_;
};

}  // namespace

SparseDescent::SparseDescent(const TrainContext& context, const backprop::Examples& examples,
                             const State& state)
    : context_(context),
      tape_{.entries = std::vector<std::vector<Entry>>(context.settings.batch_size),
            .deltas = FloatMatrix(context.settings.batch_size, state.dense.layers[0].columns())},
      taped_(std::make_unique<TapedSource>(*examples.rows, state, tape_)),
      rest_(context, {taped_.get(), examples.targets, {}, examples.precision, examples.dropout},
            densely_updated(context, state.dense), context.settings.batch_size),
      parts_(shard_count(context, context.settings.batch_size, context.features())),
      places_(context.features()) {
  for (Part& part : parts_) part.gradient = FloatMatrix(1, tape_.deltas.columns());
}

double SparseDescent::differentiate(const model::Parameters& parameters, Rows rows) {
  tape_.first = rows.first;
  tape_.rows = rows.count;
  const double loss = rest_.differentiate(parameters, rows);
  if (context_.processes.count() > 1) share_tape();
  return loss;
}

// A row travels as its number of entries, its deltas, and each entry's index and value.
void SparseDescent::share_tape() {
  const View deltas = tape_.deltas;
  std::vector<double> own;
  for (std::size_t i = 0; i < tape_.rows; ++i) {
    own.push_back(static_cast<double>(tape_.entries[i].size()));
    own.insert(own.end(), deltas.row(i), deltas.row(i) + deltas.columns);
    for (const auto& [index, value] : tape_.entries[i])
      own.insert(own.end(), {static_cast<double>(index), value});
  }
  const std::vector<double> all = context_.processes.concatenate(own);
  tape_.rows = 0;
  for (auto next = all.begin(); next != all.end(); ++tape_.rows) {
    std::vector<Entry>& entries = tape_.entries[tape_.rows];
    entries.resize(static_cast<std::size_t>(*next++));
    for (std::size_t j = 0; j < deltas.columns; ++j)
      deltas(tape_.rows, j) = static_cast<float>(*next++);
    for (Entry& entry : entries)
      entry = {static_cast<std::uint32_t>(*next++), static_cast<float>(*next++)};
  }
}

// A counting sort. Features are dealt out in runs, so that no two threads write to one cache line.
// Its tests are a toss-up, so it adds their outcomes and takes no branch.
void SparseDescent::group_entries(std::size_t part) {
  auto& [own, features, ends, entries, gradient] = parts_[part];
  std::size_t all = 0;
  for (std::size_t row = 0; row < tape_.rows; ++row) all += tape_.entries[row].size();
  if (own.size() <= all) own.resize(2 * all + 1);
  std::size_t total = 0;
  for (std::uint32_t row = 0; row < tape_.rows; ++row) {
    for (const auto& [feature, value] : tape_.entries[row]) {
      const std::uint64_t hash = feature / 32 * 0x9E3779B1U;
      own[total] = {feature, {row, value}};
      total += hash * parts_.size() >> 32U == part ? 1 : 0;
    }
  }
  features.resize(total + 1);
  std::size_t count = 0;
  for (const auto& [feature, entry] : std::span(own).first(total)) {
    features[count] = feature;
    count += places_[feature]++ == 0 ? 1 : 0;
  }
  features.resize(count);
  ends.resize(count);
  for (std::uint32_t k = 0, end = 0; k < count; ++k) {
    ends[k] = end + places_[features[k]];
    places_[features[k]] = std::exchange(end, ends[k]);
  }
  entries.resize(total);
  for (const auto& [feature, entry] : std::span(own).first(total))
    entries[places_[feature]++] = entry;
  for (const std::uint32_t feature : features) places_[feature] = 0;
}

void SparseDescent::update(const kernels::Update& rule, double rate, model::Parameters& parameters,
                           State& state) {
  rest_.update(rule, rate, parameters, state);
  const optim::SparseUpdate sparse(rule, !state.moments.second.empty(), rate, state.counters.step,
                                   state.counters.decay_clock);
  const View weights = parameters.weights(0);
  context_.pool.run(parts_.size(), [&](std::size_t part) {
    group_entries(part);
    auto& [own, features, ends, entries, gradient] = parts_[part];
    constexpr std::size_t lookahead = 4;
    for (std::size_t k = 0, first = 0; k < features.size(); first = ends[k++]) {
      const std::size_t later = features[std::min(k + lookahead, features.size() - 1)];
      __builtin_prefetch(&state.sparse[later]);
      prefetch_row(weights, later);
      const float square = kernels::combine_rows(std::span(entries).subspan(first, ends[k] - first),
                                                 tape_.deltas, gradient.view().data);
      sparse.apply(weights.row(features[k]), state.sparse[features[k]], gradient.view().data,
                   square, weights.columns);
    }
  });
  state.counters.decay_clock = sparse.clock();
}

model::Parameters densely_updated(const TrainContext& context,
                                  const model::Parameters& parameters) {
  return parameters.with_first(
      parameters.weights(0).row_range(0, context.source().dense_features()));
}

model::Parameters caught_up(const TrainContext& context, const State& state) {
  model::Parameters weights = state.dense;
  for (std::size_t j = context.source().dense_features(); j < state.sparse.size(); ++j) {
    float* row = weights.weights(0).row(j);
    kernels::blend_row(state.sparse[j].owed(state.counters.decay_clock), row, 0, row,
                       weights.layers[0].columns());
  }
  return weights;
}

}  // namespace rankstream::training
