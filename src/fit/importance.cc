#include "fit/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.h"
#include "fit/validation.h"

namespace rankstream::fitting {
namespace {

// Some of the rows that a fold holds out, and for each another that lends it a cell.
struct Sample {
  RowList positions;
  RowList donors;
};

// Trees answer a block of rows as quickly as a few, so few rows come from few folds.
std::vector<Sample> draw_samples(const FitData& data, std::size_t rows, std::uint64_t seed) {
  constexpr std::size_t block = 256;
  const std::size_t each = std::max(block, divide_up(rows, data.folds.judged));
  std::vector<Sample> samples;
  for (std::size_t fold = 0, drawn = 0; fold < data.folds.judged && drawn < rows; ++fold) {
    const RowList& held = data.folds.all[fold].held_out;
    Random random(seed, Stream::shuffles, fold);
    Sample& sample = samples.emplace_back();
    for (const std::size_t i : random.sample(held.size(), std::min(held.size(), each)))
      sample.positions.push_back(held[i]);
    std::ranges::sort(sample.positions);
    for (std::size_t i = 0; i < sample.positions.size(); ++i)
      sample.donors.push_back(held[random.bits() % held.size()]);
    drawn += sample.positions.size();
  }
  return samples;
}

Score score_with(const FitData& data, const HeldOut& held_out, const std::vector<Sample>& samples,
                 std::span<const std::size_t> inputs) {
  model::Scorer scorer(data.target_columns, data.model.spec.target,
                       samples.size() * samples[0].positions.size());
  for (std::size_t fold = 0; fold < samples.size(); ++fold) {
    const auto& [positions, donors] = samples[fold];
    add_scores(data, positions, held_out.scores(fold, positions, {inputs, donors}), scorer);
  }
  return finish_score(scorer);
}

// A store or a manager may well recur in new rows, so it stays an input. But if half of the gain
// rests on knowing it, the score for a new one is reported too.
std::optional<UnseenLevels> score_unseen(const FitData& data, const HeldOut& held_out,
                                         const FitReport& report, std::size_t input, double rise,
                                         std::uint64_t seed) {
  const double half_gain = (report.baseline.loss() - report.validation.loss()) / 2;
  const auto has_many_levels = [&](const encode::CategoryCode& code) {
    return code.input == input && code.listed() >= 20 && code.part == encode::Part::value;
  };
  if (half_gain < 0.025 * report.baseline.loss() || rise < half_gain ||
      std::ranges::none_of(data.model.encoder.categories, has_many_levels))
    return std::nullopt;
  std::vector<Sample> samples = draw_samples(data, 5000, seed);
  const double usual = score_with(data, held_out, samples, {}).loss();
  for (Sample& sample : samples) sample.donors.clear();
  const Score score = score_with(data, held_out, samples, {&input, 1});
  if (score.loss() - usual < half_gain) return std::nullopt;
  return UnseenLevels{data.model.spec.input_name(input), score};
}

// Scales down the rises of a group's inputs, until they add up to no more than the group's own.
void share_credit(const std::vector<std::size_t>& group, double together,
                  const std::vector<std::size_t>& inputs, std::vector<double>& rises) {
  std::vector<std::size_t> members;
  double apart = 0;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (rises[k] > 0 && std::ranges::count(group, inputs[k]) > 0)
      apart += rises[members.emplace_back(k)];
  }
  for (const std::size_t k : members) rises[k] *= std::clamp(together / apart, 0.0, 1.0);
}

}  // namespace

Importance measure_importance(const FitData& data, const HeldOut& held_out, const FitReport& report,
                              double budget, double row_cost, std::uint64_t seed, ThreadPool& pool,
                              Pace& pace) {
  const spec::DataSpec& spec = data.model.spec;
  const encode::Encoder& encoder = data.model.encoder;
  constexpr std::size_t most_columns = 100;
  constexpr std::size_t leaders = 32;
  std::vector<std::size_t> inputs(spec.inputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::erase(inputs, spec.input_of(spec.exposure));
  const std::size_t count = inputs.size() > most_columns ? leaders : inputs.size();
  constexpr std::size_t per_code = 300;  // To code a cell, with the search among its knots.
  row_cost += static_cast<double>(encoder.numbers.size() * (per_code + encoder.basis.columns()) +
                                  encoder.binning.codes.size() * per_code);
  const double rows = std::clamp(budget / (row_cost * static_cast<double>(count)), 250.0, 5000.0);
  const std::vector<Sample> samples = draw_samples(data, static_cast<std::size_t>(rows), seed);

  if (count < inputs.size()) {
    const std::vector<double> influence = held_out.influence(samples[0].positions);
    std::ranges::sort(inputs, {},
                      [&](std::size_t input) { return std::pair(-influence[input], input); });
    inputs.resize(count);
  }
  std::vector<std::vector<std::size_t>> shuffled;
  shuffled.reserve(count + data.tied.size() + 1);
  for (const std::size_t input : inputs) shuffled.push_back({input});
  shuffled.insert(shuffled.end(), data.tied.begin(), data.tied.end());
  shuffled.emplace_back();
  std::vector<double> rises(shuffled.size(), NAN);
  pool.run(shuffled.size(), [&](std::size_t k) {
    if (pace.report({"ranking columns", k, shuffled.size()}, 1))
      rises[k] = score_with(data, held_out, samples, shuffled[k]).loss();
  });
  if (std::ranges::any_of(rises, [](double loss) { return std::isnan(loss); })) return {};
  for (double& rise : rises) rise -= rises.back();
  for (std::size_t k = count; k + 1 < shuffled.size(); ++k)
    share_credit(shuffled[k], rises[k], inputs, rises);

  RowList order = rows_in({0, count});
  std::ranges::sort(order, {}, [&](std::size_t k) {
    return std::tuple(-rises[k], spec.input_name(inputs[k]), k);
  });
  Importance found;
  for (const std::size_t k : order) {
    found.columns.push_back({spec.input_name(inputs[k]), rises[k]});
    if (rises[k] > 0) found.inputs.push_back(inputs[k]);
  }
  found.unseen = score_unseen(data, held_out, report, inputs[order[0]], rises[order[0]], seed);
  return found;
}

}  // namespace rankstream::fitting
