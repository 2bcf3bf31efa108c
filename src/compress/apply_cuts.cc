#include <algorithm>
#include <utility>

#include "compress/cuts.h"
#include "compress/first_layer.h"

namespace rankstream::compressing {
namespace {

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

Student apply_cuts(const Student& student, const Survey& survey, std::span<const Cut> cuts) {
  return Cutter(student, survey, cuts).run();
}

}  // namespace rankstream::compressing
