#include "fit/refit.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <tuple>

#include "core/random.h"
#include "linalg/dense.h"
#include "model/query.h"

namespace rankstream::fitting {
namespace {

struct Copy {
  std::size_t candidate;
  std::size_t number;
  double cost;
  PredictorPointer member = {};
};

// The longest first, so that no thread is left with a long one at the end.
std::vector<Copy> plan_copies(const FitData& data, const Candidates& candidates,
                              const std::vector<Outcome>& outcomes, const Blend& blend) {
  // Of so many rows, five members that each lack a fifth do better than one that has all.
  constexpr std::size_t most_rows = 500'000;
  if (data.rows.size() > most_rows && !data.folds.in_time_order) return {};
  std::vector<Copy> copies;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    for (std::size_t k = 0; k < candidates[c]->copies && blend.share(c) > 0; ++k)
      copies.push_back({c, k, candidates[c]->training_cost * share_done(outcomes[c].best_round)});
  }
  std::ranges::sort(copies, {}, [](const Copy& copy) {
    return std::tuple(-copy.cost, copy.candidate, copy.number);
  });
  return copies;
}

// Under the link exp, brings the total of the answers for the training rows near that of their
// targets. The held-out rows tell the shift better, so one that they gave may stay within 10%.
void keep_totals(const FitData& data, bool shifted, ThreadPool& pool, model::Model& ensemble) {
  const std::size_t outputs = data.outputs();
  const std::size_t count = std::min<std::size_t>(data.rows.size(), 20'000);
  const std::size_t pieces = divide_up(count, 512);
  Matrix observed{outputs, pieces};
  Matrix answered{outputs, pieces};
  pool.run(pieces, [&](std::size_t piece) {
    RowList positions = rows_in(share(count, pieces, piece));
    for (std::uint32_t& i : positions) i = static_cast<std::uint32_t>(i * data.rows.size() / count);
    encode::CodedRows coded;
    FloatMatrix scores(positions.size(), outputs);
    model::find_scores(ensemble, *data.coder, data.table_rows(positions), coded, scores);
    const Predictions rates = model::to_predictions(scores, ensemble, {});
    for (std::size_t i = 0; i < positions.size(); ++i) {
      data.targets.for_each(positions[i], outputs, [&](std::size_t k, double y, double weight) {
        observed(k, piece) += weight * y / ensemble.spec.target.factor[k];
        answered(k, piece) += weight * rates.values[i * outputs + k];
      });
    }
  });
  const double slack = shifted ? std::log(1.1) : 0;
  const std::vector<double> ones(pieces, 1);
  for (std::size_t k = 0; k < outputs; ++k) {
    const double miss = std::log(linalg::inner(linalg::row(observed, k), ones) /
                                 linalg::inner(linalg::row(answered, k), ones));
    if (std::isfinite(miss)) ensemble.bias[k] += miss - std::clamp(miss, -slack, slack);
  }
}

}  // namespace

void refit(const FitData& data, const Candidates& candidates, const std::vector<Outcome>& outcomes,
           const Blend& blend, std::uint64_t seed, ThreadPool& pool, Communicator& processes,
           Pace& pace, model::Model& ensemble) {
  constexpr double share_of_time = 0.95;
  std::vector<Copy> copies = plan_copies(data, candidates, outcomes, blend);
  std::vector<double> finished(copies.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> in_time = true;
  const std::function<bool()> go_on = [&] {
    const Progress progress{"training on all rows",
                            std::min(next * processes.count(), copies.size()), copies.size() + 1};
    if (!pace.report(progress, share_of_time)) in_time = false;
    return in_time && !pace.cancelled();
  };
  const auto take = [&] { return processes.number() + processes.count() * next++; };
  pool.run(pool.parts(), [&](std::size_t /*part*/) {
    for (std::size_t i = take(); i < copies.size() && go_on(); i = take()) {
      auto& [c, number, cost, member] = copies[i];
      const std::unique_ptr<Learner> learner = candidates[c]->learner(
          data.folds.judged, Random(seed, Stream::members, absent - (c << 8U) - number).bits());
      for (std::size_t round = 0; round <= outcomes[c].best_round && (round == 0 || member);
           ++round) {
        member.reset();
        member = learner->advance(round, go_on);
      }
      finished[i] = member ? 1 : 0;
    }
  });
  static_cast<void>(pace.agree(in_time, processes));
  processes.sum(finished);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    if (blend.share(c) == 0) continue;
    std::vector<PredictorPointer> members;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      if (copies[i].candidate == c && finished[i] > 0)
        members.push_back(candidates[c]->gather(copies[i].member, processes));
    }
    if (members.empty() || candidates[c]->keeps_folds)
      members.insert(members.end(), outcomes[c].members.begin(), outcomes[c].members.end());
    for (const PredictorPointer& member : members)
      ensemble.members.push_back({member, blend.weights[c] / static_cast<double>(members.size())});
  }
  for (const double prior : data.fold_targets.back().prior)
    ensemble.bias.push_back((1 - blend.total()) * prior + blend.shift);
  if (data.objective().link() == Activation::exp)
    keep_totals(data, blend.shift != 0, pool, ensemble);
}

void drop_unused(model::Model& ensemble) {
  encode::Encoder& encoder = ensemble.encoder;
  const auto unused = [&](const auto& feature) {
    return std::ranges::none_of(ensemble.members, [&](const model::Member& member) {
      return member.predictor->encoding.*feature != 0;
    });
  };
  std::vector<bool> used(encoder.binning.codes.size());
  for (const model::Member& member : ensemble.members) member.predictor->mark_bins(used);
  for (const std::size_t code : ensemble.coverage.spread.codes) used[code] = true;
  encoder.binning.keep_only(used);
  if (unused(&encode::Encoding::sparse) &&
      std::ranges::count(encoder.binning.codes, encode::Formula::word, &encode::BinCode::formula) ==
          0)
    encoder.words.clear();
  if (unused(&encode::Encoding::rank)) {
    encoder.basis = {};
    encoder.variances.clear();
  }
}

}  // namespace rankstream::fitting
