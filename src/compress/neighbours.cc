#include "compress/neighbours.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "kernels/lookup.h"
#include "kernels/product.h"

namespace rankstream::compressing {
namespace {

constexpr std::size_t sketch_width = 32;

// A random projection of the rows, in which each column varies about as much as any other.
FloatMatrix sketch_rows(const encode::TableCoder& coder, std::uint64_t seed, ThreadPool& pool) {
  const encode::Encoder& encoder = coder.encoder();
  const RowList rows = table::every_row(coder.table());
  encode::CodedRows coded = coder.code_all(rows, {true, false}, pool);
  const auto sign = [&](std::uint64_t key, std::size_t k) {
    return (scramble(seed, key) >> k & 1U) != 0 ? 1.0F : -1.0F;
  };
  const std::size_t numbers = encoder.numbers.size();
  FloatMatrix directions(numbers + encoder.sparse_features(), sketch_width);
  for (std::size_t j = 0; j < directions.rows(); ++j) {
    for (std::size_t k = 0; k < sketch_width; ++k) {
      const float own = j == k ? std::sqrt(float{sketch_width}) : 0;
      const float dense = numbers <= sketch_width ? own : sign(j, k);
      directions(j, k) = j >= numbers ? 3 * sign(j, k) : dense;
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < numbers; ++j) {
      float& x = coded.numbers(i, j);
      if (!encoder.numbers[j].knots.empty() && encoder.scale != Scale::shared)
        x = std::isnan(coded.places(i, j)) ? 0 : 3.5F * (coded.places(i, j) - 0.5F);
    }
  }
  FloatMatrix sketch(rows.size(), sketch_width);
  if (numbers > 0)
    kernels::multiply(coded.numbers, directions.view().row_range(0, numbers), sketch);
  kernels::look_up({coded.entries.data(), coded.starts.data()},
                   directions.view().row_range(numbers, directions.rows() - numbers), sketch);
  const std::size_t categories = encoder.categories.size();
  for (std::size_t n = 0; n < coded.levels.size(); ++n) {
    const std::uint64_t key = (n % categories + 1) << 32U | coded.levels[n];
    for (std::size_t k = 0; k < sketch_width; ++k) sketch(n / categories, k) += sign(key, k);
  }
  return sketch;
}

// Eight running sums, which the compiler keeps in vectors.
float squared_distance(const float* a, const float* b) {
  std::array<float, 8> sums{};
  for (std::size_t k = 0; k < sketch_width; k += sums.size()) {
    for (std::size_t j = 0; j < sums.size(); ++j)
      sums[j] += (a[k + j] - b[k + j]) * (a[k + j] - b[k + j]);
  }
  return std::reduce(sums.begin(), sums.end());
}

// One tree, which fills `count` of each row's places in the list.
class ProjectionTree {
 public:
  using Keyed = std::pair<float, std::uint32_t>;

  ProjectionTree(ConstView sketch, std::uint64_t key, Range places, RowList& found)
      : sketch_(sketch), key_(key), places_(places), found_(found) {}

  void split(std::span<Keyed> rows) {
    constexpr std::size_t leaf_rows = 48;
    if (rows.size() <= leaf_rows) {
      for (const Keyed& row : rows) list_nearest(row.second, rows);
      return;
    }
    const float* a = sketch_.row(rows[scramble(key_, draws_++) % rows.size()].second);
    const float* b = sketch_.row(rows[scramble(key_, draws_++) % rows.size()].second);
    for (auto& [side, row] : rows)
      side = squared_distance(sketch_.row(row), a) - squared_distance(sketch_.row(row), b);
    const std::size_t half = rows.size() / 2;
    std::ranges::nth_element(rows, rows.begin() + static_cast<std::ptrdiff_t>(half));
    split(rows.first(half));
    split(rows.subspan(half));
  }

 private:
  void list_nearest(std::uint32_t row, std::span<const Keyed> leaf) {
    others_.clear();
    for (const auto& [side, other] : leaf) {
      if (other != row || leaf.size() == 1)
        others_.emplace_back(squared_distance(sketch_.row(row), sketch_.row(other)), other);
    }
    const std::size_t count = std::min(places_.count, others_.size());
    std::ranges::partial_sort(others_, others_.begin() + static_cast<std::ptrdiff_t>(count));
    for (std::size_t k = 0; k < places_.count; ++k)
      found_[row * neighbours_each + places_.first + k] = others_[k % count].second;
  }

  ConstView sketch_;
  std::uint64_t key_;
  Range places_;
  RowList& found_;
  std::uint64_t draws_ = 0;
  std::vector<Keyed> others_;
};

}  // namespace

RowList find_neighbours(const encode::TableCoder& coder, std::uint64_t seed, ThreadPool& pool) {
  constexpr std::size_t trees = 2;
  const FloatMatrix sketch = sketch_rows(coder, seed, pool);
  RowList found(sketch.rows() * neighbours_each);
  pool.run(trees, [&](std::size_t tree) {
    std::vector<ProjectionTree::Keyed> rows(sketch.rows());
    for (std::uint32_t i = 0; i < rows.size(); ++i) rows[i].second = i;
    ProjectionTree(sketch, scramble(seed, tree), share(neighbours_each, trees, tree), found)
        .split(rows);
  });
  return found;
}

}  // namespace rankstream::compressing
