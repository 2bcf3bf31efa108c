#include "fit/held_out.h"

#include <algorithm>
#include <cmath>

namespace rankstream::fitting {

HeldOut::HeldOut(const FitData& data, const std::vector<Outcome>& outcomes, const Blend& blend)
    : data_(data), outcomes_(outcomes), blend_(blend) {
  for (std::size_t c = 0; c < outcomes.size(); ++c) {
    if (blend.share(c) > 0) wanted_ |= outcomes[c].members[0]->encoding.wanted();
  }
}

std::vector<float> HeldOut::statistics(std::size_t fold, std::span<const std::uint32_t> positions,
                                       const Change& change) const {
  const encode::Encoder& encoder = data_.model.encoder;
  const std::size_t width = encoder.statistics_width;
  const std::size_t all = encoder.statistics();
  std::vector<float> values(positions.size() * all);
  for (std::size_t i = 0, next = 0; i < positions.size(); ++i) {
    for (const encode::CategoryCode& code : encoder.categories) {
      if (!code.has_statistics) continue;
      const bool changed = change.moves(code.input);
      if (changed && change.donors.empty()) {
        values[next + width - 1] = -0.5F;
      } else {
        const std::size_t row = changed ? change.donors[i] : positions[i];
        std::copy_n(&data_.fold_targets[fold].statistics[row * all + next % all], width,
                    &values[next]);
      }
      next += width;
    }
  }
  return values;
}

FloatMatrix HeldOut::scores(std::size_t fold, std::span<const std::uint32_t> positions,
                            const Change& change) const {
  const RowList rows = data_.table_rows(positions);
  const RowList lenders = data_.table_rows(change.donors);
  const encode::TableCoder::Shuffle shuffle{change.inputs, lenders};
  const FoldTargets& own = data_.fold_targets[fold];
  encode::CodedRows coded;
  data_.coder->code(rows, wanted_, coded, &shuffle, own.tables);
  const std::vector<float> values = statistics(fold, positions, change);
  FloatMatrix all(rows.size(), data_.outputs());
  for (std::size_t i = 0; i < all.rows(); ++i) {
    for (std::size_t k = 0; k < all.columns(); ++k)
      all(i, k) = static_cast<float>((1 - blend_.total()) * own.prior[k] + blend_.shift);
  }
  for (std::size_t c = 0; c < outcomes_.size(); ++c) {
    if (blend_.share(c) > 0)
      outcomes_[c].members[fold]->add_scores({&*data_.coder, rows, &coded, values}, {0, all.rows()},
                                             blend_.weights[c], all);
  }
  return all;
}

std::vector<double> HeldOut::influence(std::span<const std::uint32_t> positions) const {
  const encode::Encoder& encoder = data_.model.encoder;
  encode::CodedRows coded;
  data_.coder->code(data_.table_rows(positions), {true, false}, coded);
  std::vector<double> squares(encoder.numbers.size() + encoder.sparse.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (std::size_t j = 0; j < encoder.numbers.size(); ++j)
      squares[j] += std::pow(coded.numbers(i, j), 2);
  }
  for (const auto& [index, value] : coded.entries) {
    if (index < encoder.sparse.size()) squares[encoder.numbers.size() + index] += value * value;
  }
  for (double& square : squares) square /= static_cast<double>(positions.size());
  // Each kind of member has a unit of its own.
  std::vector<double> sums(data_.model.spec.inputs.size());
  for (std::size_t c = 0; c < outcomes_.size(); ++c) {
    if (blend_.share(c) == 0) continue;
    std::vector<double> own(sums.size());
    outcomes_[c].members[0]->add_influence(encoder, squares, 1, own);
    const double total = std::accumulate(own.begin(), own.end(), 1e-300);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += blend_.share(c) * own[i] / total;
  }
  for (const encode::WordCode& code : encoder.words) sums[code.input] = INFINITY;
  return sums;
}

Predictions HeldOut::answers(const Blender& blender, ThreadPool& pool, Pace& pace) const {
  const std::size_t outputs = data_.outputs();
  Predictions all{data_.dataset.table.rows(), outputs};
  all.values.assign(all.rows * outputs, NAN);
  if (!data_.model.spec.target.classes.empty()) all.classes.assign(all.rows, absent);
  const auto write = [&](std::span<const std::uint32_t> positions, ConstView scores) {
    const Predictions some = data_.answers(positions, scores);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const std::size_t row = data_.rows[positions[i]];
      std::copy_n(&some.values[i * outputs], outputs, &all.values[row * outputs]);
      if (!all.classes.empty()) all.classes[row] = some.classes[i];
    }
  };
  constexpr std::size_t at_once = 1024;
  for (std::size_t fold = 0; fold < data_.folds.judged; ++fold) {
    const Fold& own = data_.folds.all[fold];
    std::vector<float> known = blender.scores(blend_, fold);
    write(own.held_out, data_.view(known));
    const std::size_t blocks = divide_up(own.unsampled.size(), at_once);
    pool.run(blocks, [&](std::size_t block) {
      if (!pace.report(
              {"answering held-out rows", fold * blocks + block, data_.folds.judged * blocks},
              INFINITY))
        return;
      const Range range = share(own.unsampled.size(), blocks, block);
      const auto positions = std::span(own.unsampled).subspan(range.first, range.count);
      write(positions, scores(fold, positions, {}));
    });
  }
  return all;
}

}  // namespace rankstream::fitting
