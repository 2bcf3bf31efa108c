#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "core/random.h"
#include "fit/net_families.h"
#include "kernels/cells.h"
#include "kernels/product.h"
#include "nets/optim/signs.h"
#include "nets/train/trainer.h"

namespace rankstream::fitting {
namespace {

using model::Parameters;

// The row at a position of a random order that is never stored. Each line is a bijection on whole
// powers of two, and a result past the end goes round again.
std::size_t shuffled(std::uint64_t key, std::size_t position, std::size_t count) {
  const auto bits = static_cast<unsigned>(std::bit_width(count));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  do {
    for (const unsigned turn : {0U, 21U, 42U}) {
      position =
          (position * (std::rotr(key, static_cast<int>(turn + 11)) | 1U) + (key >> turn)) & mask;
      position ^= position >> (bits / 2 + 1);
    }
  } while (position >= count);
  return position;
}

// Rounding is far below the noise of a classifier's steps or of dropout, and pays in wide products.
StepPrecision precision_for(const FitData& data, const NetSettings& candidate) {
  const std::vector<std::size_t>& hidden = candidate.hidden;
  const bool projected = !hidden.empty() && hidden[0] * candidate.encoding.rank >= 16384;
  const bool deep = hidden.size() > 1 && hidden[0] * hidden[1] >= 16384 && candidate.dropout > 0;
  return (deep || (projected && !data.has_numbers())) ? kernels::quickest_precision()
                                                      : StepPrecision::float32;
}

class NetworkLearner final : public Learner {
 public:
  NetworkLearner(const FitData& data, const NetSettings& candidate, std::size_t fold,
                 std::uint64_t seed)
      : candidate_(candidate),
        jitter_(static_cast<float>(candidate.jitter), data.model.encoder.numbers.size(), seed),
        source_(with_jitter(data.supply(fold)), candidate.encoding),
        layout_(source_.layout()),
        rows_(data.folds.all[fold].training),
        steps_(steps_done(candidate, rows_.size(), rounds - 1)),
        outputs_(static_cast<double>(data.outputs())),
        judged_(fold < data.folds.judged),
        batch_(std::min(candidate.batch_size, rows_.size())) {
    const TrainSettings settings{
        .task = data.model.spec.target.task,
        .hidden = candidate.hidden,
        .activation = candidate.activation,
        .epochs = divide_up(steps_, divide_up(rows_.size(), batch_.size())),
        .batch_size = batch_.size(),
        .learning_rate = candidate.rate,
        .l2 = candidate.l2,
        .seed = seed,
        .precision = precision_for(data, candidate),
        .weight_decay = candidate.weight_decay,
        .dropout = candidate.dropout};
    Parameters start = starting_weights(data, data.fold_targets[fold].prior, seed);
    if (!data.model.spec.directions.empty())
      signs_
          .emplace(data.model.encoder, layout_, data.model.spec.target,
                   optim::signs_in_turn(candidate.hidden))
          .start(start);
    context_.emplace(one_thread_, alone_,
                     stream::PreparedData{&source_, &data.targets, 0, rows_.size()}, settings,
                     start);
    context_->objective = &data.objective();
    context_->sparse_steps = layout_.sparse > 0;
    training::Strategy strategy(settings);
    const auto adam = std::make_shared<optim::Adam>();
    adam->second_decay = candidate.second_decay;
    strategy.rule = adam;
    trainer_.emplace(*context_, std::move(strategy), training::State{.dense = std::move(start)});
    for (std::size_t j = 0; j < layout_.head(); ++j) {
      const std::size_t input = layout_.inputs[j];
      groups_[input == absent ? input - j : input].push_back(j);
    }
  }

  PredictorPointer advance(std::size_t round, const std::function<bool()>& go_on) override {
    const std::size_t at_once = signs_ ? 4 : 8;  // Shrinking and averaging cost about half a step.
    const std::size_t end = steps_done(candidate_, rows_.size(), round);
    try {
      while (trainer_->steps() < end) {
        if (!go_on()) return {};
        const std::size_t steps = std::min(at_once, end - trainer_->steps());
        trainer_->advance(steps, std::bind_front(&NetworkLearner::batch, this));
        shrink_columns(static_cast<double>(steps) * rate(trainer_->steps()) *
                       candidate_.group_lasso);
        if (signs_) signs_->project(trainer_->dense_weights());
        average(steps);
        follow_noise();
      }
    } catch (const DivergedError&) {
      return {};
    }
    Parameters weights = trainer_->weights();
    for (std::size_t i = 0; i < mean_.layers.size(); ++i) copy(mean_.layers[i], weights.layers[i]);
    if (signs_) signs_->project(weights);
    // No held-out loss would show that such a run has diverged.
    if (!judged_ && !std::isfinite(weights.squared_norm())) return {};
    return candidate_.member(std::move(weights));
  }

 private:
  [[nodiscard]] encode::RowSupply with_jitter(encode::RowSupply supply) const {
    if (candidate_.jitter > 0) supply.jitter = &jitter_;
    return supply;
  }

  // The network starts as the best constant.
  [[nodiscard]] Parameters starting_weights(const FitData& data, const std::vector<double>& prior,
                                            std::uint64_t seed) const {
    std::vector<std::size_t> widths{layout_.features()};
    widths.insert(widths.end(), candidate_.hidden.begin(), candidate_.hidden.end());
    widths.push_back(data.outputs());
    Parameters start = model::sparse_parameters(widths, layout_.head(), seed);
    blend(static_cast<float>(candidate_.start), start.weights(0), 0, start.weights(0));
    const std::size_t last = start.layers.size() - 1;
    if (last == 0) fill(start.weights(0), 0);
    std::ranges::copy(prior, start.bias(last));
    return start;
  }

  [[nodiscard]] double rate(std::size_t step) const {
    const double done = static_cast<double>(step) / static_cast<double>(steps_);
    return candidate_.rate * (1 - done);
  }

  // Batches run on from one epoch into the next, so that all are of one size.
  training::Batch batch(std::size_t step) {
    jitter_.set_step(step);
    std::size_t epoch = step * batch_.size() / rows_.size();
    std::size_t position = step * batch_.size() % rows_.size();
    for (std::uint32_t& row : batch_) {
      row = rows_[shuffled(scramble(context_->settings.seed, epoch), position, rows_.size())];
      if (++position == rows_.size()) std::tie(epoch, position) = std::pair(epoch + 1, 0);
    }
    return {{0, batch_.size(), batch_.data()}, batch_.size(), rate(step)};
  }

  // The penalty stands for a prior on the weights, against which squared errors count in units of
  // the noise's variance. Without this, targets with little noise would be fitted far too loosely.
  void follow_noise() {
    if (context_->settings.task != Task::regress) return;
    const training::Counters& counters = trainer_->state().counters;
    context_->settings.l2 = candidate_.l2 * std::min(2 * counters.recent_loss / outputs_, 1.0);
  }

  // The proximal step of the group lasso. A column that does not push back ends with no weights.
  void shrink_columns(double amount) {
    if (amount == 0) return;
    const View weights = trainer_->dense_weights().weights(0);
    for (const auto& [input, features] : groups_) {
      double squares = 0;
      for (const std::size_t j : features)
        squares +=
            kernels::squared_length(weights.row(j), round_up(weights.columns, vector_floats));
      const double size =
          std::sqrt(squares / static_cast<double>(features.size() * weights.columns));
      const float keep = size > amount ? static_cast<float>(1 - amount / size) : 0;
      for (const std::size_t j : features)
        kernels::blend_row(keep, weights.row(j), 0, weights.row(j), weights.columns);
    }
  }

  // The weights of sparse features are left out: a pass over them costs as much as many steps.
  void average(std::size_t steps) {
    if (candidate_.averaging == 0) return;
    const Parameters& now = trainer_->dense_weights();
    if (mean_.empty()) mean_ = now.with_first(now.weights(0).row_range(0, layout_.head()));
    const auto share = static_cast<float>(
        std::min(static_cast<double>(steps) /
                     (candidate_.averaging * static_cast<double>(trainer_->steps())),
                 1.0));
    for (std::size_t i = 0; i < now.layers.size(); ++i) {
      const std::span<float> mean = mean_.layers[i].storage();
      kernels::blend_row(1 - share, mean.data(), share, now.bias(i), mean.size());
    }
  }

  const NetSettings& candidate_;
  encode::Jitter jitter_;
  encode::EncodedSource source_;
  const encode::Layout& layout_;
  const RowList& rows_;
  std::size_t steps_;
  double outputs_;
  bool judged_;
  RowList batch_;
  std::map<std::size_t, std::vector<std::size_t>> groups_;  // Of each column or direction.
  ThreadPool one_thread_{1};
  Communicator alone_;
  std::optional<training::TrainContext> context_;
  std::optional<training::Trainer> trainer_;
  std::optional<optim::Signs> signs_;
  Parameters mean_;
};

}  // namespace

std::unique_ptr<Learner> network_learner(const FitData& data, const NetSettings& candidate,
                                         std::size_t fold, std::uint64_t seed) {
  return std::make_unique<NetworkLearner>(data, candidate, fold, seed);
}

}  // namespace rankstream::fitting
