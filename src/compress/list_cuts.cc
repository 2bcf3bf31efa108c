#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compress/cuts.h"
#include "compress/first_layer.h"

namespace rankstream::compressing {
namespace {

// What a category takes in the file beside its levels.
constexpr std::size_t category_bytes = 130;

class CutLister {
 public:
  CutLister(const Student& student, const Survey& survey, std::size_t row_bytes)
      : encoder_(student.encoder), layer_(student), survey_(survey), row_bytes_(row_bytes) {}

  std::vector<Cut> run() && {
    for (std::size_t j = 0; j < encoder_.numbers.size(); ++j) list_number(j);
    for (std::size_t c = 0; c < encoder_.categories.size(); ++c) list_levels(c);
    for (std::size_t k = 0; k < survey_.sparse.size(); ++k) {
      const double cost =
          survey_.sparse[k] * size_of(row_of(layer_.weights, layer_.layout.head() + k));
      add({Cut::Kind::sparse, k, 0, cost, 1, 2 * sizeof(float)}, false);
    }
    RowList order = rows_in({0, priced_.size()});
    std::ranges::sort(order, {}, [&](std::size_t k) { return std::pair(priced_[k].first, k); });
    std::vector<Cut> cuts;
    cuts.reserve(priced_.size());
    for (const std::size_t k : order) cuts.push_back(priced_[k].second);
    return cuts;
  }

 private:
  [[nodiscard]] double size_of(const Values& change) const {
    double sum = 0;
    for (std::size_t j = 0; j < change.size(); ++j)
      sum += survey_.curvatures[0][j] * change[j] * change[j];
    return sum;
  }
  [[nodiscard]] double distance(Values a, const Values& b) const {
    linalg::mix(1, a, -1, b);
    return size_of(a);
  }

  void add(const Cut& cut, bool after_last) {
    const double price = cut.cost / static_cast<double>(cut.rows * row_bytes_ + cut.bytes);
    priced_.emplace_back(after_last ? std::max(price, priced_.back().first) : price, cut);
  }

  // Knots go in the manner of Visvalingam: each time the one that its neighbours stand in for best.
  void list_number(std::size_t j) {
    const encode::NumberCode& code = encoder_.numbers[j];
    const Survey::Number& seen = survey_.numbers[j];
    const FloatMatrix curve = layer_.curve(j);
    std::vector<std::size_t> left(code.knots.size());
    std::iota(left.begin(), left.end(), 0);
    const auto cost_between = [&](std::size_t a, std::size_t b) {
      double cost = 0;
      for (std::size_t k = a + 1; k < b; ++k) {
        const double way = (code.knots[k] - code.knots[a]) / (code.knots[b] - code.knots[a]);
        double square = 0;
        for (std::size_t u = 0; u < curve.columns(); ++u) {
          const double off = curve(a, u) + way * (curve(b, u) - curve(a, u)) - curve(k, u);
          square += survey_.curvatures[0][u] * off * off;
        }
        cost += seen.knots[k] * square;
      }
      return cost;
    };
    const auto cost_of = [&](std::size_t i) {
      if (i == 0 || i + 1 >= left.size()) return HUGE_VAL;
      return cost_between(left[i - 1], left[i + 1]) - cost_between(left[i - 1], left[i]) -
             cost_between(left[i], left[i + 1]);
    };
    Values costs(left.size());
    for (std::size_t i = 0; i < left.size(); ++i) costs[i] = cost_of(i);
    double spent = 0;
    while (left.size() > 2) {
      const auto least = std::ranges::min_element(costs) - costs.begin();
      const auto i = static_cast<std::size_t>(least);
      add({Cut::Kind::knot, j, left[i], costs[i], 1, 7}, left.size() < code.knots.size());
      spent += costs[i];
      left.erase(left.begin() + least);
      costs.erase(costs.begin() + least);
      for (const std::size_t near : {i - 1, i}) costs[near] = cost_of(near);
    }
    const Values mean = mean_of(curve, seen.knots);
    double cost = seen.variance * size_of(row_of(layer_.weights, j)) +
                  seen.gaps * distance(layer_.gap(j), mean);
    for (std::size_t k = 0; k < curve.rows(); ++k)
      cost += seen.knots[k] * distance(row_of(curve, k), mean);
    const std::size_t rows = 1 + left.size() / 2 + (code.gaps ? 1 : 0);
    add({Cut::Kind::number, j, 0, cost - spent, rows, 45}, code.knots.size() > 2);
  }

  void list_levels(std::size_t c) {
    const encode::CategoryCode& code = encoder_.categories[c];
    const Values& shares = survey_.levels[c];
    const FloatMatrix rows = layer_.indicators(c);
    const Values usual_row = mean_of(rows, shares);
    FloatMatrix effects(rows.rows(), rows.columns());
    if (code.has_statistics) kernels::multiply(code.statistics, layer_.statistics(c), effects);
    const Values usual_effect = mean_of(effects, shares);
    double whole = 0;
    for (std::size_t level = 0; level < code.listed(); ++level) {
      const double own = shares[level] * distance(row_of(rows, level), usual_row);
      whole += own;
      if (level == code.gap_level || (!code.keys.empty() && code.indicators > 0)) continue;
      const std::size_t name =
          (code.keys.empty() ? code.levels[level].size() + 5 : 8) + category_bytes / code.listed();
      if (!code.has_statistics) {
        add({Cut::Kind::level, c, level, own, 1, name}, false);
        continue;
      }
      if (level < code.indicators) add({Cut::Kind::indicator, c, level, own, 1, 0}, false);
      add({Cut::Kind::level, c, level,
           shares[level] * distance(row_of(effects, level), usual_effect), 0,
           name + encoder_.statistics_width},
          level < code.indicators);
    }
    if (!code.keys.empty() && code.indicators > 0)
      add({Cut::Kind::category, c, 0, whole, code.width(), category_bytes}, false);
  }

  const encode::Encoder& encoder_;
  FirstLayer layer_;
  const Survey& survey_;
  std::size_t row_bytes_;
  std::vector<std::pair<double, Cut>> priced_;
};

}  // namespace

std::vector<Cut> list_cuts(const Student& student, const Survey& survey, std::size_t row_bytes) {
  return CutLister(student, survey, row_bytes).run();
}

}  // namespace rankstream::compressing
