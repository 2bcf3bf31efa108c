#include "fit/statistics.h"

#include "fit/level_sums.h"

namespace rankstream::fitting {
namespace {

void write(const LevelSums& sums, std::size_t level, std::span<float> out) {
  constexpr float gain = 2;  // Levels' means vary less than the targets do.
  for (std::size_t k = 0; k + 1 < out.size(); ++k) out[k] = gain * sums.shift(level, k);
  out.back() = sums.frequency(level) - 0.5F;
}

}  // namespace

// The second of two classes says nothing that the first does not.
std::size_t statistics_width(const spec::Target& targets) {
  constexpr std::size_t most_outputs = 10;
  if (targets.outputs() > most_outputs) return 0;
  return targets.classes.size() == 2 ? 2 : targets.outputs() + 1;
}

void add_statistics(FitData& data, encode::Encoder& encoder, ThreadPool& pool) {
  constexpr double prior_rows = 10;
  const std::size_t all = encoder.statistics();
  const std::size_t width = encoder.statistics_width;
  for (FoldTargets& fold : data.fold_targets) fold.statistics.resize(data.rows.size() * all);
  std::size_t first = 0;
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    encode::CategoryCode& code = encoder.categories[c];
    if (!code.has_statistics) continue;
    const RowList levels = data.levels_of(c);
    code.statistics = FloatMatrix(code.listed() + 2, width);
    pool.run(data.fold_targets.size(), [&](std::size_t k) {
      LevelSums sums(data, k, levels, code.statistics.rows(), prior_rows);
      const auto fill_in = [&](std::size_t row) {
        write(sums, levels[row], {&data.fold_targets[k].statistics[row * all + first], width});
      };
      sums.for_training_rows(fill_in);
      for (std::size_t row = 0; row < levels.size(); ++row) {
        if (!data.folds.all[k].trains[row]) fill_in(row);
      }
      for (std::size_t level = 0; k == data.folds.judged && level < code.statistics.rows(); ++level)
        write(sums, level, {code.statistics.view().row(level), width});
    });
    first += width;
  }
}

}  // namespace rankstream::fitting
