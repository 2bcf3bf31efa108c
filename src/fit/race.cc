#include "fit/race.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.h"
#include "fit/blend.h"

namespace rankstream::fitting {
namespace {

constexpr std::size_t first_judged = 5;
// The rest is for training on all the rows, and for the report.
constexpr double racing_share = 0.7;

struct Run {
  std::size_t candidate;
  std::size_t fold;
  double cost;

  std::unique_ptr<Learner> learner = {};
  PredictorPointer member = {};
  std::vector<float> scores = {};
};

class Racer {
 public:
  Racer(const FitData& data, const Candidates& candidates, std::uint64_t seed,
        Communicator& processes)
      : data_(data),
        candidates_(candidates),
        seed_(seed),
        processes_(processes),
        folds_(data.folds.judged),
        running_(candidates.size(), true),
        outcomes_(candidates.size()) {
    std::vector<Run> all;
    for (std::size_t c = 0; c < candidates.size(); ++c) {
      costs_.push_back(candidates[c]->training_cost);
      for (std::size_t fold = 0; fold < folds_; ++fold) {
        all.push_back(
            {c, fold, costs_[c] * static_cast<double>(data.folds.all[fold].training.size())});
        outcomes_[c].scores.emplace_back(data.folds.all[fold].held_out.size() * data.outputs());
      }

      outcomes_[c].members.resize(folds_);
    }
    // The longest first, so that no thread is left with a long one at the end of a round.
    std::ranges::sort(
        all, {}, [](const Run& run) { return std::tuple(-run.cost, run.candidate, run.fold); });
    for (std::size_t i = processes.number(); i < all.size(); i += processes.count())
      runs_.push_back(std::move(all[i]));
  }

  std::vector<Outcome> run(ThreadPool& pool, Pace& pace) && {
    for (std::size_t round = 0; round < rounds && std::ranges::count(running_, true) > 0; ++round) {
      std::vector<double> losses(candidates_.size() * folds_);
      std::atomic<std::size_t> next = 0;
      // The time limit lets the first round finish, or there would be no model.
      const double share = round == 0 ? INFINITY : racing_share;
      const std::function<bool()> go_on = [&] { return pace.report(progress(round, next), share); };
      pool.run(pool.parts(), [&](std::size_t /*part*/) {
        for (std::size_t i = next++; i < runs_.size(); i = next++)
          losses[runs_[i].candidate * folds_ + runs_[i].fold] = advance(runs_[i], round, go_on);
      });
      if (!pace.agree(go_on(), processes_)) break;
      processes_.sum(losses);
      for (std::size_t c = 0; c < candidates_.size(); ++c) {
        if (running_[c]) record(c, std::span(losses).subspan(c * folds_, folds_));
      }
      if (round >= first_judged && round % 2 == first_judged % 2 && round + 2 < rounds) weigh(pool);
      for (std::size_t c = 0; c < candidates_.size(); ++c)
        running_[c] = running_[c] && is_promising(c, round);
      std::erase_if(runs_, [&](const Run& run) { return !running_[run.candidate]; });
    }
    return std::move(outcomes_);
  }

 private:
  // A candidate that has stopped counts as done.
  [[nodiscard]] Progress progress(std::size_t round, std::size_t begun) const {
    const double before = round > 0 ? share_done(round - 1) : 0;
    const double within =
        static_cast<double>(std::min(begun, runs_.size())) / static_cast<double>(runs_.size() + 1);
    double done = 0;
    for (std::size_t c = 0; c < costs_.size(); ++c)
      done += costs_[c] * (running_[c] ? std::lerp(before, share_done(round), within) : 1);
    constexpr std::size_t total = 1000;
    return {
        "fitting",
        static_cast<std::size_t>(total * done / std::accumulate(costs_.begin(), costs_.end(), 0.0)),
        total};
  }

  // Returns the summed loss of the held-out rows, or infinity if there is no sound member.
  double advance(Run& run, std::size_t round, const std::function<bool()>& go_on) const {
    if (round == 0)
      run.learner = candidates_[run.candidate]->learner(
          run.fold, Random(seed_, Stream::members, run.candidate * folds_ + run.fold).bits());
    run.member.reset();
    run.member = run.learner->advance(round, go_on);
    const RowList& held = data_.folds.all[run.fold].held_out;
    if (!run.member) return INFINITY;
    run.scores.assign(held.size() * data_.outputs(), 0);
    const View scores = data_.view(run.scores);
    if (!run.learner->add_held_out(scores))
      run.member->add_scores(data_.supply(run.fold), {0, held.size(), held.data()}, 1, scores);
    FloatMatrix padded{ConstView(scores)};
    return data_.held_out_loss(run.fold, 0, padded);
  }

  void record(std::size_t c, std::span<const double> losses) {
    Outcome& outcome = outcomes_[c];
    const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
    running_[c] = std::isfinite(total);
    if (!running_[c]) return;
    const bool best = !outcome.has_result() || total < outcome.best();
    outcome.losses.emplace_back(losses.data(), losses.data() + data_.folds.judged);
    if (!best) return;
    outcome.best_round = outcome.losses.size() - 1;
    // A sum of one process's scores and the others' zeros is exact.
    for (std::vector<float>& scores : outcome.scores) std::ranges::fill(scores, 0);
    for (Run& run : runs_) {
      if (run.candidate != c) continue;
      outcome.members[run.fold] = std::move(run.member);
      outcome.scores[run.fold] = std::move(run.scores);
    }
    for (std::vector<float>& scores : outcome.scores) processes_.sum(scores);
  }

  // What each candidate is worth to the blend so far.
  void weigh(ThreadPool& pool) {
    if (std::ranges::none_of(outcomes_, &Outcome::has_result)) return;
    blend_ = Blender(data_, scores_of(outcomes_), pool)
                 .solve(contenders(outcomes_), blend_, blend_.weights.empty() ? 3 : 1);
    blend_.share_with(processes_);
  }

  [[nodiscard]] bool is_promising(std::size_t c, std::size_t round) const {
    const Outcome& own = outcomes_[c];
    const Candidate& candidate = *candidates_[c];
    if (round >= own.best_round + candidate.patience &&
        own.total(round) >= candidate.clear_rise * own.best())
      return false;
    if (round < first_judged || candidate.runs_its_course) return true;
    // Boosting stops when more of the same would hardly move its loss, or the blend's.
    const double gain = own.best_until(round - 2) / own.best() - 1;
    if (candidate.steady && gain < 0.005 && gain * blend_.share(c) < 2e-4) return false;
    constexpr double worthy_share = 0.05;
    if (blend_.share(c) >= worthy_share) return true;
    // One that adds nothing yet is credited with a multiple of what its last rounds gained on the
    // leader, or else with their own gain once more.
    constexpr double credit = 3;
    constexpr double margin = 1.02;
    const auto behind = [&](std::size_t then) {
      double leading = INFINITY;
      for (const Outcome& other : outcomes_) leading = std::min(leading, other.best_until(then));
      return own.best_until(then) / leading;
    };
    const double now = behind(round);
    return std::min(now - credit * (behind(round - 3) - now),
                    now * own.best() / own.best_until(round - 3)) <= margin;
  }

  const FitData& data_;
  const Candidates& candidates_;
  std::uint64_t seed_;
  Communicator& processes_;
  std::size_t folds_;
  std::vector<double> costs_;
  std::vector<bool> running_;
  std::vector<Outcome> outcomes_;
  Blend blend_;
  std::vector<Run> runs_;  // This process's, of the candidates that are running.
};

}  // namespace

double Outcome::total(std::size_t round) const {
  return std::accumulate(losses[round].begin(), losses[round].end(), 0.0);
}

double Outcome::best_until(std::size_t round) const {
  double least = INFINITY;
  for (std::size_t r = 0; r <= round && r < losses.size(); ++r) least = std::min(least, total(r));
  return least;
}

std::vector<const FoldScores*> scores_of(const std::vector<Outcome>& outcomes) {
  std::vector<const FoldScores*> all(outcomes.size());
  std::ranges::transform(outcomes, all.begin(), [](const Outcome& outcome) {
    return outcome.has_result() ? &outcome.scores : nullptr;
  });
  return all;
}

std::vector<bool> contenders(const std::vector<Outcome>& outcomes) {
  double least = INFINITY;
  for (const Outcome& outcome : outcomes) least = std::min(least, outcome.best_until(rounds));
  std::vector<bool> near(outcomes.size());
  for (std::size_t c = 0; c < near.size(); ++c)
    near[c] = outcomes[c].best_until(rounds) <= 5 * std::abs(least);
  return near;
}

std::vector<Outcome> run_race(const FitData& data, const Candidates& candidates, std::uint64_t seed,
                              ThreadPool& pool, Communicator& processes, Pace& pace) {
  return Racer(data, candidates, seed, processes).run(pool, pace);
}

}  // namespace rankstream::fitting
