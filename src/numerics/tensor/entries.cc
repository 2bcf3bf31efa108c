#include "numerics/tensor/entries.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/pages.h"
#include "linalg/parallel.h"

namespace rankstream::tensor {
namespace {

using Wide = long double;

// A stable counting sort of the entries' numbers. It returns where each index's run starts.
std::vector<std::size_t> sort_along(const SparseTensor& x, std::size_t axis,
                                    std::vector<std::size_t>& order) {
  const auto index_of = [&](std::size_t entry) { return x.indices[entry * x.shape.size() + axis]; };
  std::vector<std::size_t> starts(x.shape[axis] + 1);
  for (const std::size_t entry : order) ++starts[index_of(entry) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::size_t> next = starts;
  std::vector<std::size_t> sorted(order.size());
  for (const std::size_t entry : order) sorted[next[index_of(entry)]++] = entry;
  order = std::move(sorted);
  return starts;
}

// Keeps the first of each run of equal coordinates, whose value becomes their sum.
void merge_repeats(const SparseTensor& x, std::vector<std::size_t>& order,
                   std::vector<double>& values) {
  const auto place = [&](std::size_t entry) {
    return std::span(x.indices).subspan(entry * x.shape.size(), x.shape.size());
  };
  std::size_t kept = 0;
  for (const std::size_t entry : order) {
    if (kept > 0 && std::ranges::equal(place(entry), place(order[kept - 1]))) {
      values[order[kept - 1]] += values[entry];
    } else {
      order[kept++] = entry;
    }
  }
  order.resize(kept);
  std::erase_if(order, [&](std::size_t entry) { return std::isnan(values[entry]); });
}

// The entrywise product of the Gram matrices of all factors but the last.
std::vector<Wide> wide_gram(const Factors& factors) {
  const std::size_t rank = factors[0].columns;
  std::vector<Wide> product(rank * rank, 1);
  for (const Matrix& factor : std::span(factors).first(factors.size() - 1)) {
    const Matrix terms = linalg::copy_of(linalg::Block(factor).t());
    linalg::in_parallel(rank, [&](std::size_t k) {
      for (std::size_t l = 0; l <= k; ++l) {
        Wide sum = 0;
        for (std::size_t i = 0; i < factor.rows; ++i) sum += Wide{terms(k, i)} * terms(l, i);
        product[k * rank + l] *= sum;
      }
    });
  }
  return product;
}

// The squared norm of a slice of the model, from its row of the last factor. It errs upward.
Wide slice_square(const std::vector<Wide>& gram, std::span<const double> row) {
  Wide sum = 0;
  Wide sizes = 0;
  for (std::size_t k = 0; k < row.size(); ++k) {
    for (std::size_t l = 0; l <= k; ++l) {
      const Wide term = (l < k ? 2 : 1) * gram[k * row.size() + l] * row[k] * row[l];
      sum += term;
      sizes += std::abs(term);
    }
  }
  return sum + 2 * std::numeric_limits<double>::epsilon() * sizes;
}

}  // namespace

Entries::Entries(const SparseTensor& x, double unit) : shape_(x.shape), lists_(shape_.size()) {
  const std::size_t axes = shape_.size();
  std::vector<std::size_t> order(x.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> values = x.values;
  for (double& value : values) value /= unit;
  for (std::size_t axis = axes; axis-- > 0;) sort_along(x, axis, order);
  merge_repeats(x, order, values);
  for (std::size_t axis = axes; axis-- > 0;) {
    List& list = lists_[axis];
    list.starts = sort_along(x, axis, order);
    list.others.resize(order.size() * (axes - 1));
    list.values.resize(order.size());
    linalg::in_ranges(order.size(), 100 * static_cast<double>(order.size()), [&](Range part) {
      for (std::size_t k = part.first; k < part.end(); ++k) {
        for (std::size_t step = 1; step < axes; ++step)
          list.others[k * (axes - 1) + step - 1] =
              x.indices[order[k] * axes + (axis + step) % axes];
        list.values[k] = values[order[k]];
      }
    });
  }
}

std::span<const double> Entries::values_at(std::size_t axis, std::size_t index) const {
  const List& list = lists_[axis];
  return std::span(list.values)
      .subspan(list.starts[index], list.starts[index + 1] - list.starts[index]);
}

inline const double* Entries::row_at(std::size_t axis, std::size_t entry, std::size_t step,
                                     const Factors& factors) const {
  constexpr std::size_t ahead = 12;  // Entries, since their rows lie anywhere in memory.
  constexpr std::size_t cache_line = 8;
  const std::size_t count = shape_.size() - 1;
  const std::vector<std::uint32_t>& others = lists_[axis].others;
  const Matrix& factor = factors[axis + step < count ? axis + step + 1 : axis + step - count];
  const double* later =
      factor.values.data() +
      others[std::min((entry + ahead) * count, others.size() - count) + step] * factor.columns;
  for (std::size_t k = 0; k < factor.columns; k += cache_line) __builtin_prefetch(later + k);
  __builtin_prefetch(later + factor.columns - 1);  // A row need not start on a line.
  return factor.values.data() + others[entry * count + step] * factor.columns;
}

void Entries::multiply_rows(std::size_t axis, std::size_t entry, const Factors& factors,
                            std::span<double> terms, std::size_t first_step) const {
  for (std::size_t step = first_step; step + 1 < shape_.size(); ++step) {
    const double* row = row_at(axis, entry, step, factors);
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] *= row[k];
  }
}

void Entries::in_runs(std::size_t axis, std::size_t rank,
                      const std::function<void(Range)>& task) const {
  const std::vector<std::size_t>& starts = lists_[axis].starts;
  const auto index_at = [&](std::size_t entry) {
    return entry == count()
               ? shape_[axis]
               : static_cast<std::size_t>(std::ranges::lower_bound(starts, entry) - starts.begin());
  };
  const std::size_t parts = linalg::parts_for(static_cast<double>(10 * count() * rank),
                                              std::max<std::size_t>(count(), 1));
  linalg::in_parallel(parts, [&](std::size_t part) {
    const Range own = share(count(), parts, part);
    const std::size_t first = part == 0 ? 0 : index_at(own.first);
    task({first, index_at(own.end()) - first});
  });
}

Matrix Entries::contract(std::size_t axis, const Factors& factors) const {
  const List& list = lists_[axis];
  const std::size_t rank = factors[0].columns;
  Matrix sums{shape_[axis], rank, huge_vector(shape_[axis] * rank)};
  in_runs(axis, sums.columns, [&](Range part) {
    std::vector<double> terms(sums.columns);
    for (std::size_t i = part.first; i < part.end(); ++i) {
      double* out = &sums(i, 0);
      for (std::size_t entry = list.starts[i]; entry < list.starts[i + 1]; ++entry) {
        const double value = list.values[entry];
        const double* first = row_at(axis, entry, 0, factors);
        const double* rest = row_at(axis, entry, 1, factors);
        if (shape_.size() > 3) {
          std::copy_n(rest, terms.size(), terms.begin());
          multiply_rows(axis, entry, factors, terms, 2);
          rest = terms.data();
        }
        for (std::size_t k = 0; k < terms.size(); ++k) out[k] += value * first[k] * rest[k];
      }
    }
  });
  return sums;
}

Matrix Entries::row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                         std::span<const double> weights) const {
  const List& list = lists_[axis];
  const std::size_t rank = factors[0].columns;
  const std::size_t count = shape_.size() - 1;
  Matrix sum{rank, rank};
  for (std::size_t entry = list.starts[index]; entry < list.starts[index + 1];) {
    Matrix terms{std::min<std::size_t>(list.starts[index + 1] - entry, 512), rank};
    for (std::size_t j = 0; j < terms.rows; ++j, ++entry) {
      const double weight =
          weights.empty() ? 1 : weights[list.others[(entry + 1) * count - axis - 1]];
      std::ranges::fill(linalg::row(terms, j), std::sqrt(weight));
      multiply_rows(axis, entry, factors, linalg::row(terms, j));
    }
    linalg::add_gram(terms, sum);
  }
  return sum;
}

std::vector<double> Entries::slice_squares(const Factors& factors, bool zeros) const {
  const std::size_t last = shape_.size() - 1;
  const List& list = lists_[last];
  const std::vector<Wide> gram = zeros ? wide_gram(factors) : std::vector<Wide>();
  std::vector<double> squares(shape_[last]);
  in_runs(last, factors[0].columns, [&](Range part) {
    std::vector<double> terms(factors[0].columns);
    for (std::size_t i = part.first; i < part.end(); ++i) {
      const std::span<const double> row = linalg::row(factors[last], i);
      Wide unlisted = zeros ? slice_square(gram, row) : 0;
      for (std::size_t entry = list.starts[i]; entry < list.starts[i + 1]; ++entry) {
        std::ranges::copy(row, terms.begin());
        multiply_rows(last, entry, factors, terms);
        const Wide model = std::accumulate(terms.begin(), terms.end(), Wide{0});
        const Wide error = list.values[entry] - model;
        squares[i] += static_cast<double>(error * error);
        unlisted -= model * model;
      }
      squares[i] += std::max(static_cast<double>(unlisted), 0.0);
    }
  });
  return squares;
}

void Entries::seed(std::size_t slice, Factors& factors, std::size_t term) const {
  for (Matrix& factor : factors) {
    for (std::size_t i = 0; i < factor.rows; ++i) factor(i, term) = 0;
  }
  const std::size_t last = shape_.size() - 1;
  const List& list = lists_[last];
  factors[last](slice, term) = 1;
  for (std::size_t entry = list.starts[slice]; entry < list.starts[slice + 1]; ++entry) {
    for (std::size_t axis = 0; axis < last; ++axis)
      factors[axis](list.others[entry * last + axis], term) += std::abs(list.values[entry]);
  }
}

// In the list for the next axis, the index on this one runs quickest.
void Entries::for_each_fibre(std::size_t axis, const Fibre& action) const {
  const List& list = lists_[(axis + 1) % shape_.size()];
  const std::size_t count = shape_.size() - 1;
  const auto fixed = [&](std::size_t entry) {
    return std::span(list.others).subspan(entry * count, count - 1);
  };
  std::vector<std::uint32_t> indices;
  for (std::size_t i = 0; i + 1 < list.starts.size(); ++i) {
    for (std::size_t entry = list.starts[i]; entry < list.starts[i + 1]; ++entry) {
      indices.push_back(list.others[(entry + 1) * count - 1]);
      if (entry + 1 < list.starts[i + 1] && std::ranges::equal(fixed(entry), fixed(entry + 1)))
        continue;
      action(indices, std::span(list.values).subspan(entry + 1 - indices.size(), indices.size()));
      indices.clear();
    }
  }
}

}  // namespace rankstream::tensor
