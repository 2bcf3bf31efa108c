#include "fit/importance.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "fit/validation.h"
#include "kernels/cells.h"

namespace rankstream::fitting {
namespace {

using features::absent;

// Some of the rows that a fold holds out, and for each another that lends it a cell.
struct Sample {
  RowList positions;
  RowList donors;
};

class Shuffler {
 public:
  Shuffler(const FitData& data, const std::vector<Candidate>& candidates,
           const std::vector<Outcome>& outcomes, const Blend& blend)
      : data_(data),
        encoder_(data.ensemble.encoder),
        candidates_(candidates),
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
    model::Scorer scorer(data_.target_columns, data_.ensemble.targets,
                         samples_.size() * samples_[0].positions.size());
    for (std::size_t fold = 0; fold < samples_.size(); ++fold) {
      const auto& [positions, donors] = samples_[fold];
      const RowList rows = data_.table_rows(positions);
      const RowList lenders = data_.table_rows(donors);
      const encodings::TableCoder::Shuffle shuffle{input, lenders};
      encodings::CodedRows coded;
      data_.coder->code(rows, {}, coded, input == absent ? nullptr : &shuffle);
      const std::vector<float> statistics = shuffled_statistics(fold, input);
      add_scores(data_, positions, scores(fold, {&*data_.coder, rows, &coded, statistics}), scorer);
    }
    return finish_score(scorer).loss();
  }

  // For each input, the mean square that it adds to the first layers of the first fold.
  [[nodiscard]] std::vector<double> influence() const {
    const RowList rows = data_.table_rows(samples_[0].positions);
    encodings::CodedRows coded;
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
    std::vector<double> sums(data_.ensemble.schema.inputs.size());
    for (std::size_t c = 0; c < candidates_.size(); ++c) {
      if (blend_.shares[c] > 0) add_influence(c, squares, sums);
    }
    for (const encodings::WordCode& code : encoder_.words) sums[code.input] = INFINITY;
    return sums;
  }

 private:
  void add_influence(std::size_t c, const std::vector<double>& squares,
                     std::vector<double>& sums) const {
    const encodings::Layout layout(encoder_, candidates_[c].encoding);
    const ConstView weights = outcomes_[c].weights[0].weights(0);
    FloatMatrix numbers(weights.row_range(0, layout.numbers));
    if (layout.encoding.rank > 0) {
      for (std::size_t k = 0; k < layout.numbers; ++k)
        blend(layout.scales[k], numbers.view().row_range(k, 1), 0, numbers.view().row_range(k, 1));
      FloatMatrix expanded(encoder_.numbers.size(), weights.columns);
      kernels::multiply(encoder_.basis.view().column_range(0, layout.numbers), numbers, expanded);
      numbers = std::move(expanded);
    }
    const auto add = [&](std::size_t input, const float* row, double square) {
      sums[input] += blend_.shares[c] * square * kernels::squared_length(row, weights.columns);
    };
    for (std::size_t j = 0; j < numbers.rows(); ++j)
      add(encoder_.numbers[j].input, numbers.view().row(j), squares[j]);
    constexpr double usual_square = 0.1;  // Of a ramp or an indicator.
    for (std::size_t j = layout.numbers; j < layout.head(); ++j)
      add(layout.inputs[j], weights.row(j), usual_square);
    for (std::size_t k = 0; k < encoder_.sparse.size(); ++k)
      add(encoder_.sparse[k].input, weights.row(layout.head() + k), squares[numbers.rows() + k]);
  }

  [[nodiscard]] std::vector<float> shuffled_statistics(std::size_t fold, std::size_t input) const {
    const auto& [positions, donors] = samples_[fold];
    std::vector<float> values;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      std::size_t first = 0;
      for (const encodings::CategoryCode& code : encoder_.categories) {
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

  [[nodiscard]] FloatMatrix scores(std::size_t fold, const encodings::RowSupply& supply) const {
    FloatMatrix all(supply.rows.size(), data_.outputs());
    std::vector<double> bias = data_.fold_targets[fold].prior;
    for (double& score : bias) score *= 1 - blend_.confidence;
    for (std::size_t i = 0; i < all.rows(); ++i) std::ranges::copy(bias, all.view().row(i));
    for (std::size_t c = 0; c < candidates_.size(); ++c) {
      if (blend_.shares[c] == 0) continue;
      const encodings::EncodedSource source(supply, candidates_[c].encoding);
      model::add_outputs(outcomes_[c].weights[fold], candidates_[c].activations(),
                         blend_.shares[c] * blend_.confidence, source, source.all(), all);
    }
    return all;
  }

  const FitData& data_;
  const encodings::Encoder& encoder_;
  const std::vector<Candidate>& candidates_;
  const std::vector<Outcome>& outcomes_;
  const Blend& blend_;
  std::vector<Sample> samples_;
};

}  // namespace

std::vector<ColumnImportance> measure_importance(const FitData& data,
                                                 const std::vector<Candidate>& candidates,
                                                 const std::vector<Outcome>& outcomes,
                                                 const Blend& blend, double budget,
                                                 std::uint64_t seed, ThreadPool& pool,
                                                 Monitor& monitor) {
  const features::Schema& schema = data.ensemble.schema;
  const encodings::Encoder& encoder = data.ensemble.encoder;
  constexpr std::size_t most_columns = 100;
  constexpr std::size_t leaders = 32;
  const std::size_t count = schema.inputs.size() > most_columns ? leaders : schema.inputs.size();
  constexpr std::size_t per_number = 300;  // To code it, with the search among its knots.
  auto per_row =
      static_cast<double>(encoder.numbers.size() * (per_number + encoder.basis.columns()));
  for (std::size_t c = 0; c < candidates.size(); ++c)
    per_row += blend.shares[c] > 0 ? row_cost(data, candidates[c]) / 3 : 0;
  Shuffler shuffler(data, candidates, outcomes, blend);
  shuffler.draw(static_cast<std::size_t>(
                    std::clamp(budget / (per_row * static_cast<double>(count)), 300.0, 5000.0)),
                seed);

  std::vector<std::size_t> inputs(schema.inputs.size());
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
    found[k] = {schema.field_name(schema.inputs[inputs[k]]), losses[k] - losses.back()};
  std::ranges::sort(found, [](const ColumnImportance& a, const ColumnImportance& b) {
    return std::tie(b.importance, a.column) < std::tie(a.importance, b.column);
  });
  return found;
}

}  // namespace rankstream::fitting
