#include "nets/train/sparse_descent.h"

#include <algorithm>
#include <cmath>

namespace rankstream::training {
namespace {

using kernels::Entry;

// Its rows are loaded already, and the tape has their sparse features' part of the product. It
// writes the factors of those features' gradient on the tape.
class TapedBlock final : public encode::RowBlock {
 public:
  TapedBlock(std::size_t dense, SparseDescent::Tape& tape) : dense_(dense), tape_(tape) {}

  void read(Rows rows) override { own_ = {rows.first - tape_.first, rows.count}; }

  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    kernels::Epilogue rest = epilogue;
    rest.addend = own_rows(tape_.sums[0]);
    for (const FloatMatrix& sums : std::span(tape_.sums).subspan(1)) {
      kernels::add_rows(std::exchange(rest.addend, out), own_rows(sums), out);
    }
    if (dense_ > 0) {
      loaded().multiply(m.row_range(0, dense_), out, rest);
    } else {
      kernels::multiply({out.data, out.rows, 0, out.stride}, m.row_range(0, 0), out, rest);
    }
  }

  void multiply_transposed(ConstView delta, View out, bool add) const override {
    if (dense_ > 0) loaded().multiply_transposed(delta, out, add);
    copy(delta, tape_.deltas.view().row_range(own_.first, own_.count));
  }

  [[nodiscard]] float squared_length(std::size_t row) const override {
    return loaded().squared_length(row);
  }
  void add_squares(float* sums) const override { loaded().add_squares(sums); }

 private:
  [[nodiscard]] const RowBlock& loaded() const { return *tape_.blocks[own_.first]; }
  [[nodiscard]] ConstView own_rows(ConstView all) const {
    return all.row_range(own_.first, own_.count);
  }

  std::size_t dense_;
  SparseDescent::Tape& tape_;
  Range own_;
};

class TapedSource final : public encode::RowSource {
 public:
  TapedSource(const RowSource& all, SparseDescent::Tape& tape) : all_(all), tape_(tape) {}

  [[nodiscard]] std::size_t rows() const override { return all_.rows(); }
  [[nodiscard]] std::size_t features() const override { return all_.features(); }
  [[nodiscard]] std::size_t block_rows() const override { return all_.block_rows(); }
  [[nodiscard]] std::unique_ptr<encode::RowBlock> open(std::size_t /*capacity*/) const override {
    return std::make_unique<TapedBlock>(all_.dense_features(), tape_);
  }

 private:
  const RowSource& all_;
  SparseDescent::Tape& tape_;
};

void pay_decay(const TrainContext& context, const State& state, View weights) {
  const std::size_t dense = context.source().dense_features();
  const std::size_t count = std::max(state.sparse.size(), dense) - dense;
  const std::size_t parts =
      context.pool.parts_for(static_cast<double>(count * weights.columns), count);
  context.pool.run(parts, [&](std::size_t part) {
    const Range own = share(count, parts, part);
    for (std::size_t j = dense + own.first; j < dense + own.end(); ++j) {
      if (const float debt = state.sparse[j].debt(state.counters.decay_clock); debt != 0)
        kernels::blend_row(std::exp(debt), weights.row(j), 0, weights.row(j), weights.columns);
    }
  });
}

}  // namespace

SparseDescent::SparseDescent(const TrainContext& context, const backprop::Examples& examples,
                             const State& state)
    : context_(context),
      state_(state),
      tape_{.blocks = std::vector<const encode::RowBlock*>(context.settings.batch_size),
            .entries = std::vector<std::span<const Entry>>(context.settings.batch_size),
            .deltas = FloatMatrix(context.settings.batch_size, state.dense.layers[0].columns())},
      taped_(std::make_unique<TapedSource>(*examples.rows, tape_)),
      rest_(context, {taped_.get(), examples.targets, {}, examples.precision, examples.dropout},
            densely_updated(context, state.dense), context.settings.batch_size),
      blocks_(rest_.shards()),
      parts_(shard_count(context, context.settings.batch_size, context.features())),
      places_(context.features()) {
  tape_.sums.assign(parts_.size(), tape_.deltas);
  for (Part& part : parts_) part.gradients = FloatMatrix(vector_floats, tape_.deltas.columns());
  const std::size_t capacity = taped_->block_rows();
  for (auto& blocks : blocks_) {
    blocks.resize(divide_up(divide_up(context.settings.batch_size, blocks_.size()), capacity));
    for (auto& block : blocks) block = examples.rows->open(capacity);
  }
}

double SparseDescent::differentiate(const model::Parameters& parameters, Rows rows) {
  load(rows);
  context_.pool.run(parts_.size(), [&](std::size_t part) {
    group_entries(part);
    multiply(part, parameters.weights(0));
  });
  const double loss = rest_.differentiate(parameters, rows);
  if (context_.processes.count() > 1) share_tape();
  return loss;
}

// The shards and the blocks are those that the rest of the step will ask for.
void SparseDescent::load(Rows rows) {
  tape_.first = rows.first;
  tape_.rows = rows.count;
  context_.pool.run(blocks_.size(), [&](std::size_t shard) {
    auto next = blocks_[shard].begin();
    const Rows own = rows.slice(share(rows.count, blocks_.size(), shard));
    in_blocks(own, taped_->block_rows(), [&](Rows some) {
      encode::RowBlock& block = **next++;
      block.load(some);
      tape_.blocks[some.first - rows.first] = &block;
      for (std::size_t i = 0; i < some.count; ++i)
        tape_.entries[some.first - rows.first + i] = block.entries(i);
    });
  });
}

// A counting sort. Features are dealt out in runs, so that no two threads write to one cache line.
// Its tests are a toss-up, so it adds their outcomes and takes no branch.
void SparseDescent::group_entries(std::size_t part) {
  auto& [own, features, starts, entries, owed, gradients] = parts_[part];
  std::size_t all = 0;
  for (std::size_t row = 0; row < tape_.rows; ++row) all += tape_.entries[row].size();
  if (own.size() <= all) own.resize(2 * all + 1);
  const std::size_t parts = parts_.size();
  std::size_t total = 0;
  for (std::uint32_t row = 0; row < tape_.rows; ++row) {
    for (const auto& [feature, value] : tape_.entries[row]) {
      const std::uint64_t hash = feature / 32 * 0x9E3779B1U;
      own[total] = {feature, {row, value}};
      total += hash * parts >> 32U == part ? 1 : 0;
    }
  }
  for (const auto& [feature, entry] : std::span(own).first(total))
    __builtin_prefetch(&places_[feature]);
  features.resize(total + 1);
  std::size_t count = 0;
  for (const auto& [feature, entry] : std::span(own).first(total)) {
    features[count] = feature;
    count += places_[feature]++ == 0 ? 1 : 0;
  }
  features.resize(count);
  starts.resize(count + 1);
  for (std::size_t k = 0; k < count; ++k)
    starts[k + 1] = starts[k] + std::exchange(places_[features[k]], starts[k]);
  entries.resize(total);
  for (const auto& [feature, entry] : std::span(own).first(total))
    entries[places_[feature]++] = entry;
  for (const std::uint32_t feature : features) places_[feature] = 0;
}

// By the weights as they would be with their decay.
void SparseDescent::multiply(std::size_t part, ConstView weights) {
  Part& own = parts_[part];
  const std::size_t count = own.features.size();
  own.owed.assign(round_up(count, vector_floats), 0);
  constexpr std::size_t lookahead = 24;
  for (std::size_t k = 0; k < count; ++k) {
    const auto& later = state_.sparse[own.features[std::min(k + lookahead, count - 1)]];
    __builtin_prefetch(&later.step);
    __builtin_prefetch(&later.second);
    own.owed[k] = state_.sparse[own.features[k]].debt(state_.counters.decay_clock);
  }
  kernels::exponentiate(own.owed);
  std::ranges::fill(tape_.sums[part].storage(), 0.0F);
  kernels::spread_features(own.grouped(), own.owed.data(), weights, tape_.sums[part]);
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
  received_.resize(all.size() / 2);
  std::span room(received_);
  tape_.rows = 0;
  for (auto next = all.begin(); next != all.end(); ++tape_.rows) {
    const std::span entries = room.first(static_cast<std::size_t>(*next++));
    room = room.subspan(entries.size());
    for (std::size_t j = 0; j < deltas.columns; ++j)
      deltas(tape_.rows, j) = static_cast<float>(*next++);
    for (Entry& entry : entries)
      entry = {static_cast<std::uint32_t>(*next++), static_cast<float>(*next++)};
    tape_.entries[tape_.rows] = entries;
  }
  context_.pool.run(parts_.size(), [&](std::size_t part) { group_entries(part); });
}

void SparseDescent::update(const kernels::Update& rule, double rate, model::Parameters& parameters,
                           State& state) {
  rest_.update(rule, rate, parameters, state);
  const optim::SparseUpdate sparse(rule, !state.moments.second.empty(), rate, state.counters.step,
                                   state.counters.decay_clock);
  context_.pool.run(parts_.size(), [&](std::size_t part) {
    Part& own = parts_[part];
    sparse.apply(own.grouped(), tape_.deltas, own.gradients, state.sparse, parameters.weights(0));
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
  pay_decay(context, state, weights.weights(0));
  return weights;
}

void catch_up(const TrainContext& context, State& state) {
  pay_decay(context, state, state.dense.weights(0));
  for (optim::RowHistory& history : state.sparse) history.clock = state.counters.decay_clock;
}

}  // namespace rankstream::training
