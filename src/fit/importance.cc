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

class Shuffler {
 public:
  Shuffler(const FitData& data, const std::vector<Outcome>& outcomes, const Blend& blend)
      : data_(data),
        encoder_(data.model.encoder),

        outcomes_(outcomes),
        blend_(blend) {}

  void draw(std::size_t rows, std::uint64_t seed) {
    for (std::size_t fold = 0; fold < data_.folds.judged; ++fold) {
      const RowList& held = data_.folds.all[fold].held_out;
      Random random(seed, Stream::shuffles, fold);
      Sample& sample = samples_.emplace_back();
      for (const std::size_t i :
           random.sample(held.size(), std::min(held.size(), divide_up(rows, data_.folds.judged))))
        sample.positions.push_back(held[i]);
      std::ranges::sort(sample.positions);
      for (std::size_t i = 0; i < sample.positions.size(); ++i)
        sample.donors.push_back(held[random.bits() % held.size()]);
    }
  }

  // With the cells of `input` from the donors, unless it is `absent`.
  [[nodiscard]] double loss(std::size_t input) const {
    model::Scorer scorer(data_.target_columns, data_.model.spec.target,
                         samples_.size() * samples_[0].positions.size());
    for (std::size_t fold = 0; fold < samples_.size(); ++fold) {
      const auto& [positions, donors] = samples_[fold];
      const RowList rows = data_.table_rows(positions);
      const RowList lenders = data_.table_rows(donors);
      const encode::TableCoder::Shuffle shuffle{input, lenders};
      encode::CodedRows coded;
      data_.coder->code(rows, {}, coded, input == absent ? nullptr : &shuffle);
      const std::vector<float> statistics = shuffled_statistics(fold, input);
      add_scores(data_, positions, scores(fold, {&*data_.coder, rows, &coded, statistics}), scorer);
    }
    return finish_score(scorer).loss();
  }

  // For each input, how much it moves the members of the first fold.
  [[nodiscard]] std::vector<double> influence() const {
    const RowList rows = data_.table_rows(samples_[0].positions);
    encode::CodedRows coded;
    data_.coder->code(rows, {true, false}, coded);
    std::vector<double> squares(encoder_.numbers.size() + encoder_.sparse.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < encoder_.numbers.size(); ++j)
        squares[j] += std::pow(coded.numbers(i, j), 2);
    }
    for (const auto& [index, value] : coded.entries) {
      if (index < encoder_.sparse.size()) squares[encoder_.numbers.size() + index] += value * value;
    }
    for (double& square : squares) square /= static_cast<double>(rows.size());
    std::vector<double> sums(data_.model.spec.inputs.size());
    for (std::size_t c = 0; c < outcomes_.size(); ++c) {
      if (blend_.shares[c] > 0)
        outcomes_[c].members[0]->add_influence(encoder_, squares, blend_.shares[c], sums);
    }
    for (const encode::WordCode& code : encoder_.words) sums[code.input] = INFINITY;
    return sums;
  }

 private:
  [[nodiscard]] std::vector<float> shuffled_statistics(std::size_t fold, std::size_t input) const {
    const auto& [positions, donors] = samples_[fold];
    std::vector<float> values;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      std::size_t first = 0;
      for (const encode::CategoryCode& code : encoder_.categories) {
        if (!code.has_statistics) continue;
        const std::size_t row = code.input == input ? donors[i] : positions[i];
        const float* own =
            &data_.fold_targets[fold].statistics[row * encoder_.statistics() + first];
        values.insert(values.end(), own, own + encoder_.statistics_width);
        first += encoder_.statistics_width;
      }
    }
    return values;
  }

  [[nodiscard]] FloatMatrix scores(std::size_t fold, const encode::RowSupply& supply) const {
    FloatMatrix all(supply.rows.size(), data_.outputs());
    std::vector<double> bias = data_.fold_targets[fold].prior;
    for (double& score : bias) score *= 1 - blend_.confidence;
    for (std::size_t i = 0; i < all.rows(); ++i) std::ranges::copy(bias, all.view().row(i));
    for (std::size_t c = 0; c < outcomes_.size(); ++c) {
      if (blend_.shares[c] > 0)
        outcomes_[c].members[fold]->add_scores(supply, {0, all.rows()},
                                               blend_.shares[c] * blend_.confidence, all);
    }
    return all;
  }

  const FitData& data_;
  const encode::Encoder& encoder_;

  const std::vector<Outcome>& outcomes_;
  const Blend& blend_;
  std::vector<Sample> samples_;
};

}  // namespace

std::vector<ColumnImportance> measure_importance(const FitData& data, const Candidates& candidates,
                                                 const std::vector<Outcome>& outcomes,
                                                 const Blend& blend, double budget,
                                                 std::uint64_t seed, ThreadPool& pool,
                                                 Monitor& monitor) {
  const spec::DataSpec& spec = data.model.spec;
  const encode::Encoder& encoder = data.model.encoder;
  constexpr std::size_t most_columns = 100;
  constexpr std::size_t leaders = 32;
  const std::size_t count = spec.inputs.size() > most_columns ? leaders : spec.inputs.size();
  constexpr std::size_t per_number = 300;  // To code it, with the search among its knots.
  auto per_row =
      static_cast<double>(encoder.numbers.size() * (per_number + encoder.basis.columns()));
  for (std::size_t c = 0; c < candidates.size(); ++c)
    per_row += blend.shares[c] > 0 ? candidates[c]->answering_cost : 0;
  Shuffler shuffler(data, outcomes, blend);
  shuffler.draw(static_cast<std::size_t>(
                    std::clamp(budget / (per_row * static_cast<double>(count)), 300.0, 5000.0)),
                seed);

  std::vector<std::size_t> inputs(spec.inputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  if (count < inputs.size()) {
    const std::vector<double> influence = shuffler.influence();
    std::ranges::sort(inputs, {},
                      [&](std::size_t input) { return std::pair(-influence[input], input); });
    inputs.resize(count);
  }
  inputs.push_back(absent);
  std::vector<double> losses(inputs.size());
  pool.run(inputs.size(), [&](std::size_t k) {
    if (monitor.report({"ranking columns", k, inputs.size()})) losses[k] = shuffler.loss(inputs[k]);
  });
  if (monitor.cancelled()) return {};
  std::vector<ColumnImportance> found(count);
  for (std::size_t k = 0; k < count; ++k)
    found[k] = {spec.input_name(inputs[k]), losses[k] - losses.back()};
  std::ranges::sort(found, [](const ColumnImportance& a, const ColumnImportance& b) {
    return std::tie(b.importance, a.column) < std::tie(a.importance, b.column);
  });
  return found;
}

}  // namespace rankstream::fitting
