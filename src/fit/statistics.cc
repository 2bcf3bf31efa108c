#include "fit/statistics.h"

#include <algorithm>
#include <cmath>

namespace rankstream::fitting {
namespace {

// Running sums over some rows, for each level of one category.
class LevelSums {
 public:
  LevelSums(const FitData& data, std::span<const std::uint32_t> levels, std::size_t level_count,
            const RowList& training)
      : data_(data),
        levels_(levels),
        outputs_(data.model.encoder.statistics_width - 1),
        sums_(level_count * outputs_),
        weights_(sums_.size()) {
    const objective::Moments moments(data.targets, outputs_, training);
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double mean = moments.mean(k);
      means_.push_back(mean);
      deviations_.push_back(
          data.objective().is_quadratic() ? 1 : std::sqrt(data.objective().variance(mean) + 1e-3));
    }
  }

  void add(std::span<const std::uint32_t> rows, double sign) {
    for (const std::uint32_t row : rows) {
      data_.targets.for_each(row, outputs_, [&](std::size_t k, double target, double weight) {
        sums_[levels_[row] * outputs_ + k] += sign * weight * (target - means_[k]);
        weights_[levels_[row] * outputs_ + k] += sign * weight;
      });
    }
    rows_ += sign * static_cast<double>(rows.size());
  }

  // The count is brought to what it would be in all the rows, so that it means the same everywhere.
  void write(std::size_t level, float* out) const {
    constexpr double prior_rows = 10;  // Of the overall mean, which every level starts with.
    constexpr double gain = 2;         // Levels' means vary less than the targets do.
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double shift =
          sums_[level * outputs_ + k] / (weights_[level * outputs_ + k] + prior_rows);
      out[k] = static_cast<float>(gain * shift / deviations_[k]);
    }
    const double count = std::max(weights_[level * outputs_], 0.0) *
                         static_cast<double>(data_.rows.size()) / std::max(rows_, 1.0);
    out[outputs_] = static_cast<float>(count / (count + 2 * prior_rows) - 0.5);
  }

 private:
  const FitData& data_;
  std::span<const std::uint32_t> levels_;
  std::size_t outputs_;
  std::vector<double> means_;
  std::vector<double> deviations_;
  std::vector<double> sums_;
  std::vector<double> weights_;
  double rows_ = 0;
};

// `out` has a row for each of the data's.
void write_fold(const Folds& folds, const Fold& fold, std::span<const std::uint32_t> levels,
                LevelSums sums, View out) {
  std::vector<RowList> parts(folds.part_count);
  for (const std::uint32_t row : fold.training) parts[folds.parts[row]].push_back(row);
  const auto write = [&](const RowList& rows) {
    for (const std::uint32_t row : rows) sums.write(levels[row], out.row(row));
  };
  const bool ordered = folds.in_time_order;  // Then a row knows only the earlier parts.
  if (!ordered) sums.add(fold.training, 1);
  for (const RowList& part : parts) {
    if (!ordered) sums.add(part, -1);
    write(part);
    sums.add(part, 1);
  }
  write(fold.held_out);
}

}  // namespace

// The second of two classes says nothing that the first does not.
std::size_t statistics_width(const spec::Target& targets) {
  constexpr std::size_t most_outputs = 10;
  if (targets.outputs() > most_outputs) return 0;
  return targets.classes.size() == 2 ? 2 : targets.outputs() + 1;
}

void add_statistics(FitData& data, encode::Encoder& encoder, ThreadPool& pool) {
  const std::size_t rows = data.rows.size();
  const std::size_t all = encoder.statistics();
  for (FoldTargets& fold : data.fold_targets) fold.statistics.resize(rows * all);
  std::size_t first = 0;
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    encode::CategoryCode& code = encoder.categories[c];
    if (!code.has_statistics) continue;
    RowList levels(rows);
    for (std::size_t i = 0; i < rows; ++i)
      levels[i] = static_cast<std::uint32_t>(data.coder->level_at(c, data.rows[i]));
    const std::size_t count = code.listed() + 2;
    pool.run(data.fold_targets.size(), [&](std::size_t k) {
      const Fold& fold = data.folds.all[k];
      write_fold(data.folds, fold, levels, {data, levels, count, fold.training},
                 {&data.fold_targets[k].statistics[first], rows, encoder.statistics_width, all});
    });
    const RowList every_row = rows_in({0, rows});
    LevelSums sums(data, levels, count, every_row);
    sums.add(every_row, 1);
    code.statistics = FloatMatrix(count, encoder.statistics_width);
    for (std::size_t level = 0; level < count; ++level)
      sums.write(level, code.statistics.view().row(level));
    first += encoder.statistics_width;
  }
}

}  // namespace rankstream::fitting
