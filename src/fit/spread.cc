#include "fit/spread.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/random.h"
#include "fit/binned.h"
#include "trees/planter.h"

namespace rankstream::fitting {
namespace {

constexpr std::size_t most_groups = 5;

// Boosted trees under the gamma loss, whose answer is the mean size of an error.
class SpreadLearner : Immovable {
 public:
  SpreadLearner(const Trials& trials, const RowList& chosen, model::ErrorScale& spread)
      : trials_(trials),
        chosen_(chosen),
        spread_(spread),
        outputs_(trials.answers.columns),
        stride_(round_up(chosen.size(), kernels::leaf_block)),
        groups_(std::min(trials.data.folds.judged, most_groups)),
        answers_(outputs_, stride_),
        sizes_(outputs_, stride_),
        weights_(stride_) {
    const spec::Target& target = trials.data.model.spec.target;
    double total = 0;
    for (const std::size_t i : chosen) total += trials.weight(i);
    for (std::size_t n = 0; n < chosen.size(); ++n) {
      weights_[n] =
          static_cast<float>(trials.weight(chosen[n]) * static_cast<double>(chosen.size()) / total);
      for (std::size_t k = 0; k < outputs_; ++k) {
        const double answer = trials.answer(chosen[n], k);
        answers_(k, n) = static_cast<float>(model::scaled_answer(target, k, answer));
        sizes_(k, n) =
            static_cast<float>(std::abs(trials.truth(chosen[n], k) - answer) * target.factor[k]);
      }
    }
    for (std::size_t k = 0; k < outputs_; ++k)
      choose_power(k, !target.limits.empty() && target.limits[k].lowest == 0 &&
                          model::scaled_answer(target, k, 0) == 0);
  }

  Matrix run(std::uint64_t seed, ThreadPool& pool, const Pace& pace) {
    Matrix sizes{chosen_.size(), outputs_};
    for (std::size_t n = 0; n < sizes.rows; ++n) {
      for (std::size_t k = 0; k < outputs_; ++k) sizes(n, k) = spread_.base(k, answers_(k, n));
    }
    if (outputs_ > 16 || chosen_.size() < 100) return sizes;
    lay_out(seed);
    double least = total_loss(held_scores());
    std::size_t best = 0;
    std::vector<FloatMatrix> best_scores;
    const auto most = static_cast<std::size_t>((trials_.data.effort == Effort::quick ? 10 : 40) *
                                               std::pow(chosen_.size(), 0.3));
    for (std::size_t trees = 10 * outputs_;
         trees <= most * outputs_ && trees <= 2 * best + 20 * outputs_ && !pace.is_past(1);
         trees += trees / 2) {
      pool.run(groups_, [&](std::size_t g) { planters_[g].grow_to(trees, [] { return true; }); });
      std::vector<FloatMatrix> scores = held_scores();
      const double loss = total_loss(scores);
      if (loss >= least) continue;
      least = loss;
      best = trees;
      best_scores = std::move(scores);
    }
    if (best == 0) return sizes;
    for (std::size_t g = 0; g < groups_; ++g) {
      for (std::size_t i = 0; i < watched_[g].size(); ++i) {
        for (std::size_t k = 0; k < outputs_; ++k)
          sizes(watched_[g][i], k) *= std::exp(best_scores[g](i, k));
      }
    }
    keep_trees(best);
    return sizes;
  }

 private:
  // Errors of amounts grow with the amount, which bins would follow only coarsely. The power is the
  // likeliest for Laplace errors. The sizes are left with a mean of 1, and none at 0.
  void choose_power(std::size_t k, bool never_negative) {
    double& power = spread_.powers.emplace_back(0);
    double least = INFINITY;
    double best = 0;
    double unit = 1;
    for (int quarters = 0; quarters <= (never_negative ? 4 : 0); ++quarters) {
      power = quarters / 4.0;
      double count = 1e-300;
      double sum = 0;
      double logarithms = 0;
      for (std::size_t n = 0; n < chosen_.size(); ++n) {
        if (std::isnan(sizes_(k, n))) continue;
        const double base = spread_.base(k, answers_(k, n));
        count += weights_[n];
        sum += weights_[n] * sizes_(k, n) / base;
        logarithms += weights_[n] * std::log(base);
      }
      const double loss = std::log(sum / count + 1e-30) + logarithms / count;
      if (loss < least) std::tie(least, best, unit) = std::tuple(loss, power, sum / count + 1e-30);
    }
    power = best;
    for (std::size_t n = 0; n < chosen_.size(); ++n)
      sizes_(k, n) = static_cast<float>(
          std::min(sizes_(k, n) / spread_.base(k, answers_(k, n)) / unit + 0.01, 100.0));
  }

  void add_columns() {
    for (std::size_t k = 0; k < outputs_; ++k) {
      const float* values = answers_.view().row(k);
      encode::BinCode code;
      encode::fit_edges({values, values + chosen_.size()}, 63, false, code);
      std::uint8_t* bins = bins_.emplace_back(stride_, 1).data();
      kernels::find_bins(values, chosen_.size(), code.edges, 1, bins);
      columns_.push_back({bins, static_cast<std::uint8_t>(code.edges.size() + 1)});
      spread_.edges.push_back(std::move(code.edges));
    }
    const Binned* binned = trials_.data.binned.get();
    if (binned == nullptr) return;
    constexpr std::size_t most_codes = 200;
    const std::vector<trees::Column>& all = binned->fold(trials_.data.folds.judged).columns;
    for (std::size_t j = 0; j < all.size() && codes_.size() < most_codes; ++j) {
      if (all[j].derived || all[j].top == 0) continue;
      std::uint8_t* bins = bins_.emplace_back(stride_, 1).data();
      for (std::size_t n = 0; n < chosen_.size(); ++n)
        bins[n] = all[j].bins[binned->slot(trials_.positions[chosen_[n]])];
      columns_.push_back({bins, all[j].top, all[j].ordered, all[j].gaps});
      codes_.push_back(j);
    }
  }

  void lay_out(std::uint64_t seed) {
    add_columns();
    const auto rows = static_cast<double>(chosen_.size());
    settings_ = {.random = true,
                 .leaves = static_cast<std::size_t>(std::clamp(std::sqrt(rows) / 6, 4.0, 24.0)),
                 .leaf_rows = 15,
                 .rate = trials_.data.effort == Effort::quick ? 0.12 : 0.05,
                 .l2 = 20,
                 .row_share = 0.5,
                 .column_share = 0.6,
                 .most_columns = 16,
                 .trees_per_draw = 2};
    const bool masked = trials_.data.masked;
    for (std::size_t g = 0; g < groups_; ++g) {
      std::vector<std::uint8_t>& training = bins_.emplace_back(stride_);
      RowList& watched = watched_.emplace_back();
      for (std::uint32_t n = 0; n < chosen_.size(); ++n) {
        training[n] = trials_.folds[chosen_[n]] % groups_ != g ? 1 : 0;
        if (training[n] == 0) watched.push_back(n);
      }
      lessons_.push_back({objective_.get(),
                          columns_,
                          sizes_,
                          weights_.data(),
                          training.data(),
                          stride_,
                          {},
                          std::vector<double>(outputs_),
                          masked});
      planters_.emplace_back(lessons_.back(), settings_, watched,
                             Random(seed, Stream::members, absent / 2 + g).bits());
    }
  }

  [[nodiscard]] std::vector<FloatMatrix> held_scores() {
    std::vector<FloatMatrix> scores;
    for (std::size_t g = 0; g < groups_; ++g)
      planters_[g].add_watched(scores.emplace_back(watched_[g].size(), outputs_));
    return scores;
  }

  [[nodiscard]] double total_loss(const std::vector<FloatMatrix>& scores) const {
    double loss = 0;
    for (std::size_t g = 0; g < groups_; ++g) {
      for (std::size_t i = 0; const std::size_t n : watched_[g]) {
        for (std::size_t k = 0; k < outputs_; ++k) {
          const float score = scores[g](i, k);
          if (!std::isnan(sizes_(k, n)))
            loss += weights_[n] * (score + sizes_(k, n) * std::exp(-score));
        }
        ++i;
      }
    }
    return loss;
  }

  // The mean of the groups' trees, which name only the codes that they split.
  void keep_trees(std::size_t count) {
    model::TreeSum sum{.start = std::vector<double>(outputs_),
                       .scale = 1 / static_cast<double>(groups_)};
    std::map<std::size_t, std::size_t> places;
    for (const trees::Planter& planter : planters_) {
      const auto& grown = planter.sum().trees;
      for (const auto& tree : std::span(grown).first(std::min(count, grown.size()))) {
        std::vector<kernels::Split> splits = tree->splits();
        for (kernels::Split& split : splits) {
          if (split.column < outputs_) continue;
          const auto [place, fresh] = places.try_emplace(split.column, outputs_ + places.size());
          if (fresh) spread_.codes.push_back(codes_[split.column - outputs_]);
          split.column = static_cast<std::uint16_t>(place->second);
        }
        sum.trees.push_back(std::make_shared<const model::Tree>(std::move(splits), tree->values()));
      }
    }
    spread_.trees = std::make_shared<const model::Trees>(std::move(sum));
  }

  const Trials& trials_;
  const RowList& chosen_;
  model::ErrorScale& spread_;
  std::size_t outputs_;
  std::size_t stride_;
  std::size_t groups_;
  FloatMatrix answers_;  // Outputs x rows, like the sizes.
  FloatMatrix sizes_;
  std::vector<float> weights_;
  std::unique_ptr<const objective::Objective> objective_ =
      objective::objective_for({LossKind::gamma}, {});
  trees::Settings settings_;
  std::deque<std::vector<std::uint8_t>> bins_;
  std::vector<trees::Column> columns_;
  std::vector<std::size_t> codes_;
  std::deque<RowList> watched_;
  std::deque<trees::Lesson> lessons_;
  std::deque<trees::Planter> planters_;
};

}  // namespace

Matrix learn_spread(const Trials& trials, const RowList& chosen, std::uint64_t seed,
                    ThreadPool& pool, const Pace& pace, model::ErrorScale& spread) {
  return SpreadLearner(trials, chosen, spread).run(seed, pool, pace);
}

}  // namespace rankstream::fitting
