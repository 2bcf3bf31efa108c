#include "encode/dependence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.h"
#include "linalg/factorize.h"

namespace rankstream::encode {

// Among more numbers than this, one blank hardly matters.
constexpr std::size_t most_dependent = 256;

Dependence::Dependence(const TableCoder& coder, const RowList& rows) : coder_(coder) {
  const std::vector<NumberCode>& numbers = coder.encoder().numbers;
  for (std::size_t j = 0; j < numbers.size(); ++j) {
    if ((j == 0 || numbers[j].input != numbers[j - 1].input) &&
        numbers[j].lowest < numbers[j].highest)
      codes_.push_back(j);
  }
  if (codes_.size() < 2 || codes_.size() > most_dependent) {
    codes_.clear();
    return;
  }
  RowList sample(std::min(rows.size(), 1000 + 10 * codes_.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Range band = share(rows.size(), sample.size(), i);
    sample[i] = rows[band.first + scramble(0, i) % band.count];
  }
  CodedRows coded;
  coder.code(sample, {true, false, false, false}, coded);
  rows_ = static_cast<double>(sample.size());
  Matrix standard{codes_.size(), sample.size()};
  for (std::size_t a = 0; a < codes_.size(); ++a) {
    const std::span<double> values = linalg::row(standard, a);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = coded.numbers(i, codes_[a]);
    const double mean = means_.emplace_back(std::reduce(values.begin(), values.end()) / rows_);
    for (double& value : values) value -= mean;
    const double length = linalg::length(values);
    deviations_.push_back(length / std::sqrt(rows_));
    for (double& value : values) value = deviations_.back() > 1e-6 ? value / length : 0;
  }
  correlations_ = linalg::multiply(standard, linalg::Block(standard).t());
}

Matrix Dependence::precision_of(const std::vector<std::size_t>& chosen) const {
  const std::size_t count = chosen.size();
  const double ridge = 1e-6 + std::pow(static_cast<double>(count) / rows_, 4) / 100;
  Matrix part{count, count};
  Matrix inverse{count, count};
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < count; ++b) part(a, b) = correlations_(chosen[a], chosen[b]);
    part(a, a) = 1 + ridge;
    inverse(a, a) = 1;
  }
  linalg::PositiveSolver(part).solve(inverse.values.data(), count);
  return inverse;
}

Imputer Dependence::imputer() const {
  const std::vector<NumberCode>& numbers = coder_.encoder().numbers;
  std::vector<std::size_t> free;
  for (std::size_t a = 0; a < codes_.size(); ++a) {
    if (numbers[codes_[a]].direction == 0) free.push_back(a);
  }
  if (free.size() < 2) return {};
  // A diagonal entry is 1 / (1 - R^2), and chance alone explains a share of columns over rows.
  const double chance = std::min(static_cast<double>(free.size()) / rows_, 0.9);
  const Matrix all = precision_of(free);
  std::vector<std::size_t> told;
  for (std::size_t k = 0; k < free.size(); ++k) {
    if (all(k, k) * (1 - chance) > 1.1 + chance) told.push_back(free[k]);
  }
  if (told.size() < 2) return {};
  const Matrix precision = precision_of(told);
  const spec::DataSpec& spec = coder_.spec();
  Imputer imputer;
  for (std::size_t k = 0; k < told.size(); ++k) {
    const std::size_t a = told[k];
    const NumberCode& code = numbers[codes_[a]];
    spec::Extent met{code.lowest, code.highest};
    if (!spec.extents.empty()) met = spec.extents[code.input];
    imputer.columns.push_back({code.input, code.center + means_[a] / code.factor,
                               code.factor / deviations_[a] * std::sqrt(precision(k, k)),
                               std::max(code.lowest, met.lowest),
                               std::min(code.highest, met.highest),
                               !code.gaps && spec.input(code.input).kind == table::Kind::number});
    for (std::size_t m = 0; m < told.size(); ++m)
      imputer.precision.push_back(std::midpoint(precision(k, m), precision(m, k)) /
                                  std::sqrt(precision(k, k) * precision(m, m)));
  }
  return std::ranges::any_of(imputer.columns, &Imputer::Column::filled) ? imputer : Imputer();
}

// Two numbers are tied if they correlate closely, or do so once all the others are held fixed.
std::vector<std::vector<std::size_t>> Dependence::groups() const {
  if (codes_.empty()) return {};
  std::vector<std::size_t> leaders(codes_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const Matrix precision = precision_of(leaders);
  const bool enough = rows_ > 3 * static_cast<double>(codes_.size());
  for (std::size_t a = 0; a < codes_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const bool determined = enough && std::max(precision(a, a), precision(b, b)) > 20 &&
                              2 * std::pow(precision(a, b), 2) > precision(a, a) * precision(b, b);
      if (determined || std::abs(correlations_(a, b)) > 0.95)
        std::ranges::replace(leaders, std::size_t{leaders[a]}, std::size_t{leaders[b]});
    }
  }
  std::vector<std::vector<std::size_t>> groups(codes_.size());
  for (std::size_t a = 0; a < codes_.size(); ++a)
    groups[leaders[a]].push_back(coder_.encoder().numbers[codes_[a]].input);
  std::erase_if(groups, [](const auto& group) { return group.size() < 2; });
  return groups;
}

}  // namespace rankstream::encode
