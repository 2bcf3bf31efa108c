#include "fit/race.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.h"

namespace rankstream::fitting {
namespace {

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
        folds_(data.folds.all.size()),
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
      outcomes_[c].scores.resize(data.folds.judged);
      outcomes_[c].members.resize(folds_);
    }
    // The longest first, so that no thread is left with a long one at the end of a round.
    std::ranges::sort(
        all, {}, [](const Run& run) { return std::tuple(-run.cost, run.candidate, run.fold); });
    for (std::size_t i = processes.number(); i < all.size(); i += processes.count())
      runs_.push_back(std::move(all[i]));
  }

  Race run(ThreadPool& pool, Monitor& monitor) && {
    bool cancelled = false;
    for (std::size_t round = 0; round < rounds && std::ranges::count(running_, true) > 0; ++round) {
      std::vector<double> losses(candidates_.size() * folds_);
      std::atomic<std::size_t> next = 0;
      const auto go_on = [&] { return monitor.report(progress(round, next)); };
      pool.run(pool.parts(), [&](std::size_t /*part*/) {
        for (std::size_t i = next++; i < runs_.size(); i = next++)
          losses[runs_[i].candidate * folds_ + runs_[i].fold] = advance(runs_[i], round, go_on);
      });
      cancelled = processes_.total(go_on() ? 0.0 : 1.0) > 0;
      if (cancelled) break;
      processes_.sum(losses);
      for (std::size_t c = 0; c < candidates_.size(); ++c) {
        if (running_[c]) record(c, std::span(losses).subspan(c * folds_, folds_));
      }
      for (std::size_t c = 0; c < candidates_.size(); ++c)
        running_[c] = running_[c] && is_promising(c, round);
      std::erase_if(runs_, [&](const Run& run) { return !running_[run.candidate]; });
    }
    runs_.clear();
    for (Outcome& outcome : outcomes_) {
      for (std::vector<float>& scores : outcome.scores) processes_.sum(scores);
    }
    return {std::move(outcomes_), cancelled};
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
    if (!run.member || held.empty()) return run.member ? 0 : INFINITY;
    run.scores.assign(held.size() * data_.outputs(), 0);
    const View scores = data_.view(run.scores);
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
    for (Run& run : runs_) {
      if (run.candidate != c) continue;
      outcome.members[run.fold] = std::move(run.member);
      if (run.fold < data_.folds.judged) outcome.scores[run.fold] = std::move(run.scores);
    }
  }

  [[nodiscard]] bool is_promising(std::size_t c, std::size_t round) const {
    const Outcome& own = outcomes_[c];
    // While the rate is high a curve wanders, and its fall may still bring a gain.
    constexpr std::size_t patience = 4;
    constexpr double clear_rise = 1.02;
    if (round >= own.best_round + patience && own.total(round) > clear_rise * own.best())
      return false;

    constexpr std::size_t first_judged = 5;
    if (round < first_judged || candidates_[c]->runs_its_course) return true;
    // A candidate is credited with a multiple of what its last rounds gained on the leader, or else
    // with their own gain once more. One that is a little behind still helps the blend.
    constexpr double credit = 3;
    constexpr double margin = 1.2;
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

Race run_race(const FitData& data, const Candidates& candidates, std::uint64_t seed,
              ThreadPool& pool, Communicator& processes, Monitor& monitor) {
  return Racer(data, candidates, seed, processes).run(pool, monitor);
}

}  // namespace rankstream::fitting
