#include "compress/prune_features.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/dense.h"

namespace rankstream::compressing {
namespace {

// What a category takes in the file beside its levels.
constexpr std::size_t category_bytes = 130;

using Values = std::vector<double>;

Values row_of(ConstView matrix, std::size_t i) {
  return {matrix.row(i), matrix.row(i) + matrix.columns};
}

// The mean of some rows by their shares. It is 0 if they have none.
Values mean_of(ConstView rows, std::span<const double> shares) {
  Values mean(rows.columns);
  const double total = std::reduce(shares.begin(), shares.end());
  for (std::size_t i = 0; i < rows.rows && total > 0; ++i)
    linalg::mix(1, mean, shares[i] / total, row_of(rows, i));
  return mean;
}

// The first layer's weights, by the codes that they belong to.
class FirstLayer {
 public:
  explicit FirstLayer(const Student& student)
      : layout(student.layout()),
        weights(student.weights.weights(0)),
        encoder_(student.encoder),
        looked_up_(weights.row_range(layout.dense, layout.looked_up())),
        ramps_(encoder_.numbers.size()) {
    for (const encode::Layout::Ramps& own : layout.ramps) ramps_[own.number] = &own;
  }

  /// What a number adds at each knot, beside its own weights.
  [[nodiscard]] FloatMatrix curve(std::size_t number) const {
    return encoder_.numbers[number].knots.empty() ? FloatMatrix(0, weights.columns)
                                                  : ramps_[number]->curve(looked_up_);
  }
  [[nodiscard]] Values gap(std::size_t number) const {
    return encoder_.numbers[number].gaps ? row_of(looked_up_, *ramps_[number]->gap)
                                         : Values(weights.columns);
  }
  /// What each level's indicator adds, or 0.
  [[nodiscard]] FloatMatrix indicators(std::size_t category) const {
    const encode::CategoryCode& code = encoder_.categories[category];
    FloatMatrix rows(code.listed() + 2, weights.columns);
    for (std::size_t level = 0; level < rows.rows(); ++level) {
      if (const std::size_t k = code.indicator(level); k != absent)
        copy(looked_up_.row_range(layout.first_indicators[category] + k, 1),
             rows.view().row_range(level, 1));
    }
    return rows;
  }
  [[nodiscard]] ConstView statistics(std::size_t category) const {
    const auto before = std::ranges::count(std::span(encoder_.categories).first(category), true,
                                           &encode::CategoryCode::has_statistics);
    const std::size_t width = encoder_.statistics_width;
    return weights.row_range(layout.numbers + static_cast<std::size_t>(before) * width, width);
  }

  const encode::Layout layout;
  const ConstView weights;

 private:
  const encode::Encoder& encoder_;
  ConstView looked_up_;
  std::vector<const encode::Layout::Ramps*> ramps_;
};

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
    std::ranges::stable_sort(priced_, {}, &std::pair<double, Cut>::first);
    std::vector<Cut> cuts;
    cuts.reserve(priced_.size());
    for (const auto& [price, cut] : priced_) cuts.push_back(cut);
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

class Cutter {
 public:
  Cutter(const Student& student, const Survey& survey, std::span<const Cut> cuts)
      : old_(student.encoder),
        layer_(student),
        survey_(survey),
        result_{{.scale = old_.scale, .statistics_width = old_.statistics_width},
                student.weights.with_first(layer_.weights.row_range(0, 0)),
                student.signs},
        bias_(student.weights.bias(0), student.weights.bias(0) + layer_.weights.columns),
        numbers_(old_.numbers.size()),
        sparse_(survey.sparse.size()) {
    for (const encode::NumberCode& code : old_.numbers) knots_.emplace_back(code.knots.size());
    for (const encode::CategoryCode& code : old_.categories) {
      levels_.emplace_back(code.listed(), Fate::statistics);
      std::fill_n(levels_.back().begin(), code.indicators, Fate::indicator);
    }
    for (const Cut& cut : cuts) {
      switch (cut.kind) {
        case Cut::Kind::knot: knots_[cut.code][cut.part] = true; break;
        case Cut::Kind::number: numbers_[cut.code] = true; break;
        case Cut::Kind::indicator: levels_[cut.code][cut.part] = Fate::statistics; break;
        case Cut::Kind::level: levels_[cut.code][cut.part] = Fate::unlisted; break;
        case Cut::Kind::category: std::ranges::fill(levels_[cut.code], Fate::unlisted); break;
        case Cut::Kind::sparse: sparse_[cut.code] = true;
      }
    }
  }

  Student run() && {
    for (std::size_t j = 0; j < old_.numbers.size(); ++j) cut_number(j);
    for (std::size_t c = 0; c < old_.categories.size(); ++c) cut_category(c);
    cut_sparse();
    const std::size_t units = bias_.size();
    FloatMatrix& first = result_.weights.layers[0] =
        FloatMatrix(1 + result_.layout().features(), units);
    std::ranges::copy(bias_, first.view().data);
    for (std::size_t i = 0;
         const std::vector<float>* part : {&dense_, &looked_up_, &sparse_rows_}) {
      for (std::size_t k = 0; k < part->size(); k += units)
        std::copy_n(&(*part)[k], units, first.view().row(++i));
    }
    return std::move(result_);
  }

 private:
  enum class Fate { indicator, statistics, unlisted };

  static void append(const Values& row, std::vector<float>& rows) {
    rows.insert(rows.end(), row.begin(), row.end());
  }

  void cut_number(std::size_t j) {
    const Survey::Number& seen = survey_.numbers[j];
    const FloatMatrix curve = layer_.curve(j);
    Values gap = layer_.gap(j);
    if (numbers_[j]) {
      linalg::mix(1, bias_, seen.mean, row_of(layer_.weights, j));
      linalg::mix(1, bias_, 1 - seen.gaps, mean_of(curve, seen.knots));
      linalg::mix(1, bias_, seen.gaps, gap);
      return;
    }
    append(row_of(layer_.weights, j), dense_);
    encode::NumberCode& code = result_.encoder.numbers.emplace_back(old_.numbers[j]);
    code.knots.clear();
    FloatMatrix kept(curve.rows(), curve.columns());
    for (std::size_t k = 0; k < curve.rows(); ++k) {
      if (knots_[j][k]) continue;
      copy(curve.view().row_range(k, 1), kept.view().row_range(code.knots.size(), 1));
      code.knots.push_back(old_.numbers[j].knots[k]);
    }
    if (!code.knots.empty()) {
      const encode::Layout::Ramps ramps = Student{{.numbers = {code}}}.layout().ramps[0];
      FloatMatrix rows(ramps.bins, curve.columns());
      ramps.follow(kept, rows);
      std::ranges::copy(rows.flat(), std::back_inserter(looked_up_));
      linalg::mix(1, bias_, 1, row_of(kept, ramps.anchor));
      linalg::mix(1, gap, -1, row_of(kept, ramps.anchor));
    }
    if (code.gaps) append(gap, looked_up_);
  }

  // The shares of the levels that will be no better than `fate`, or else of all.
  [[nodiscard]] Values shares_of(std::size_t c, Fate fate) const {
    Values shares = survey_.levels[c];
    for (std::size_t level = 0; level < levels_[c].size(); ++level)
      shares[level] *= levels_[c][level] >= fate ? 1 : 0;
    if (old_.categories[c].gaps) shares.back() = 0;
    return std::ranges::max(shares) > 0 ? shares : survey_.levels[c];
  }

  void cut_category(std::size_t c) {
    const encode::CategoryCode& old = old_.categories[c];
    const FloatMatrix rows = layer_.indicators(c);
    const Values base = mean_of(rows, shares_of(c, Fate::statistics));
    linalg::mix(1, bias_, 1, base);
    const auto keep_row = [&](std::size_t level) {
      Values row = row_of(rows, level);
      linalg::mix(1, row, -1, base);
      append(row, looked_up_);
    };
    encode::CategoryCode code{.input = old.input, .part = old.part, .gaps = old.gaps};
    std::vector<std::size_t> kept;
    for (const Fate fate : {Fate::indicator, Fate::statistics}) {
      for (std::size_t level = 0; level < old.listed(); ++level) {
        if (levels_[c][level] != fate) continue;
        if (level == old.gap_level) code.gap_level = kept.size();
        kept.push_back(level);
        if (old.keys.empty()) code.levels.push_back(old.levels[level]);
        if (!old.keys.empty()) code.keys.push_back(old.keys[level]);
        if (fate == Fate::indicator) keep_row(level);
        if (fate == Fate::indicator) ++code.indicators;
      }
    }
    code.pruned = old.pruned || kept.size() < old.listed();
    if (code.gaps) keep_row(old.listed() + 1);
    const spec::LevelFinder finder(old.variants.empty() ? old.variants : code.levels);
    std::ranges::copy_if(old.variants, std::back_inserter(code.variants),
                         [&](const std::string& text) { return finder.find(text) != absent; });
    if (old.has_statistics) cut_statistics(c, std::move(kept), code);
    if (code.listed() > 0 || code.gaps) result_.encoder.categories.push_back(std::move(code));
  }

  void cut_statistics(std::size_t c, std::vector<std::size_t> kept, encode::CategoryCode& code) {
    const FloatMatrix& old = old_.categories[c].statistics;
    const ConstView weights = layer_.statistics(c);
    const Values other = mean_of(old, shares_of(c, Fate::unlisted));
    code.has_statistics = !kept.empty();
    for (std::size_t k = 0; k < weights.rows; ++k) {
      if (code.has_statistics) append(row_of(weights, k), dense_);
      if (!code.has_statistics) linalg::mix(1, bias_, other[k], row_of(weights, k));
    }
    if (!code.has_statistics) return;
    kept.insert(kept.end(), {absent, code.gaps ? old.rows() - 1 : absent});
    code.statistics = FloatMatrix(kept.size(), old.columns());
    for (std::size_t i = 0; i < kept.size(); ++i)
      std::ranges::copy(kept[i] == absent ? other : row_of(old, kept[i]),
                        code.statistics.view().row(i));
  }

  void cut_sparse() {
    std::size_t next = 0;
    const auto keeps_next = [&] {
      const std::size_t k = next++;
      if (!sparse_[k]) append(row_of(layer_.weights, layer_.layout.head() + k), sparse_rows_);
      return !sparse_[k];
    };
    for (const encode::SparseCode& code : old_.sparse) {
      if (keeps_next()) result_.encoder.sparse.push_back(code);
    }
    for (const encode::WordCode& old : old_.words) {
      encode::WordCode code{.input = old.input, .grams = old.grams};
      for (std::size_t k = 0; k < old.buckets.size(); ++k) {
        if (!keeps_next()) continue;
        code.buckets.push_back(old.buckets[k]);
        code.weights.push_back(old.weights[k]);
      }
      if (!code.buckets.empty()) result_.encoder.words.push_back(std::move(code));
    }
  }

  const encode::Encoder& old_;
  FirstLayer layer_;
  const Survey& survey_;
  Student result_;
  Values bias_;
  // What is cut.
  std::vector<bool> numbers_;
  std::vector<bool> sparse_;
  std::vector<std::vector<bool>> knots_;
  std::vector<std::vector<Fate>> levels_;
  // The rows that are kept, in the three parts of a layout.
  std::vector<float> dense_;
  std::vector<float> looked_up_;
  std::vector<float> sparse_rows_;
};

}  // namespace

std::vector<Cut> list_cuts(const Student& student, const Survey& survey, std::size_t row_bytes) {
  return CutLister(student, survey, row_bytes).run();
}

Student apply_cuts(const Student& student, const Survey& survey, std::span<const Cut> cuts) {
  return Cutter(student, survey, cuts).run();
}

}  // namespace rankstream::compressing
