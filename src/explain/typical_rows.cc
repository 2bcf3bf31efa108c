#include "explain/typical_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "linalg/dense.h"

namespace rankstream::explaining {
namespace {

// The positions of some values, from that of the least up. Gaps come last.
RowList order_of(std::span<const double> values) {
  RowList order = rows_in({0, values.size()});
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(std::isnan(values[i]), std::isnan(values[i]) ? 0 : values[i], i);
  });
  return order;
}

// Replaces them with their ranks, from -1 to 1. Equal values share theirs.
void to_ranks(std::span<double> values) {
  const RowList order = order_of(values);
  const std::vector<double> given(values.begin(), values.end());
  for (std::size_t first = 0, end = 1; first < order.size(); first = end++) {
    const double value = given[order[first]];
    while (end < order.size() && (given[order[end]] == value || std::isnan(value))) ++end;
    for (std::size_t k = first; k < end; ++k)
      values[order[k]] = static_cast<double>(first + end) / static_cast<double>(order.size()) - 1;
  }
}

// Inputs x rows, with cells as a Background has them. A free text is a gap.
Matrix sample_cells(const encode::TableCoder& coder, const RowList& rows) {
  const spec::DataSpec& spec = coder.spec();
  const encode::Encoder& encoder = coder.encoder();
  Matrix cells{spec.inputs.size(), std::min<std::size_t>(rows.size(), 2000)};
  std::vector<const encode::CategoryCode*> codes(cells.rows);
  for (std::size_t j = 0; j < cells.rows; ++j) codes[j] = model::levels_of(spec, encoder, j);
  for (std::size_t i = 0; i < cells.columns; ++i) {
    const Range band = share(rows.size(), cells.columns, i);
    const std::size_t row = rows[band.first + scramble(0, i) % band.count];
    for (std::size_t j = 0; j < cells.rows; ++j) {
      double& cell = cells(j, i) = coder.table().at(row, coder.columns()[j]);
      if (codes[j] == nullptr && spec.input(j).kind == table::Kind::text) cell = NAN;
      if (codes[j] == nullptr || std::isnan(cell)) continue;
      const auto category = static_cast<std::size_t>(codes[j] - encoder.categories.data());
      cell = static_cast<double>(coder.level(category, cell));
    }
  }
  for (const encode::WordCode& code : encoder.words)
    std::ranges::fill(linalg::row(cells, code.input), NAN);
  return cells;
}

// The middle one of some cells in order. If it may be one row's own, their mean stands for it.
double cell_for(std::span<const double> cells, std::span<const std::uint32_t> order) {
  const std::size_t middle = order.size() / 2;
  const double own = cells[order[middle]];
  if (std::isnan(own) || std::ranges::count(cells, own) > 1) return own;
  const std::size_t reach = std::max<std::size_t>(order.size() / 4, 1);
  double sum = 0;
  double count = 0;
  for (std::size_t k = middle - std::min(reach, middle);
       k < std::min(middle + reach + 1, order.size()); ++k) {
    if (std::isnan(cells[order[k]])) continue;
    sum += cells[order[k]];
    ++count;
  }
  return own == std::floor(own) ? std::round(sum / count) : sum / count;
}

// Rows x (2 x inputs): each rank and its square, centred, and scaled so that their products are
// correlations. The squares count less.
Matrix shapes_of(const Matrix& ranks) {
  Matrix shapes{ranks.columns, 2 * ranks.rows};
  std::vector<double> values(ranks.columns);
  for (std::size_t f = 0; f < shapes.columns; ++f) {
    const bool squared = f % 2 == 1;
    std::ranges::transform(linalg::row(ranks, f / 2), values.begin(),
                           [&](double rank) { return squared ? rank * rank : rank; });
    const double mean =
        std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    for (double& value : values) value -= mean;
    const double factor = (squared ? 0.6 : 1) / (linalg::length(values) + 1e-6);
    for (std::size_t i = 0; i < values.size(); ++i) shapes(i, f) = factor * values[i];
  }
  return shapes;
}

// Swaps cells within each column wherever that brings the shapes' correlations nearer to `wanted`.
void match_correlations(const Matrix& wanted, Matrix shapes, Matrix& cells) {
  Matrix excess = linalg::difference(linalg::gram(shapes), wanted);
  std::vector<double> apart(shapes.columns);
  const auto try_swap = [&](std::size_t j, std::size_t a, std::size_t b) {
    std::ranges::transform(linalg::row(shapes, a), linalg::row(shapes, b), apart.begin(),
                           std::minus());
    const std::array own{std::exchange(apart[2 * j], 0), std::exchange(apart[2 * j + 1], 0)};
    const double squares = linalg::inner(apart, apart);
    double change = 0;
    for (std::size_t f = 0; f < 2; ++f)
      change += own.at(f) *
                (own.at(f) * squares - 2 * linalg::inner(linalg::row(excess, 2 * j + f), apart));
    if (change > -1e-9) return;
    std::swap(cells(a, j), cells(b, j));
    for (std::size_t f = 2 * j; f < 2 * j + 2; ++f) {
      std::swap(shapes(a, f), shapes(b, f));
      for (std::size_t g = 0; g < apart.size(); ++g)
        excess(g, f) = excess(f, g) -= own.at(f % 2) * apart[g];
    }
  };
  constexpr std::size_t sweeps = 4;
  for (std::size_t turn = 0; turn < sweeps * cells.columns; ++turn) {
    for (std::size_t a = 0; a < cells.rows; ++a) {
      for (std::size_t b = 0; b < a; ++b) try_swap(turn % cells.columns, a, b);
    }
  }
}

}  // namespace

model::Background make_background(const encode::TableCoder& coder, const RowList& rows,
                                  std::size_t most_rows) {
  const encode::Encoder& encoder = coder.encoder();
  const std::size_t inputs = coder.spec().inputs.size();
  constexpr std::size_t most_inputs = 100;
  if (inputs > most_inputs || encoder.numbers.size() + encoder.categories.size() == 0) return {};
  // As many as the training rows could be put together into those very rows.
  const std::size_t count =
      std::min({std::clamp<std::size_t>(360 / (inputs + 8 * encoder.words.size()), 12, 64),
                rows.size() / 3 + 1, most_rows});
  const Matrix cells = sample_cells(coder, rows);
  Matrix ranks = cells;
  for (std::size_t j = 0; j < inputs; ++j) to_ranks(linalg::row(ranks, j));
  model::Background background{{count, inputs}};
  Matrix chosen_ranks{inputs, count};
  for (std::size_t j = 0; j < inputs; ++j) {
    const RowList sorted = order_of(linalg::row(cells, j));
    for (std::size_t k = 0;
         const std::size_t i : Random(0, Stream::samples, j).permutation(count)) {
      const Range band = share(sorted.size(), count, k++);
      const std::size_t row = sorted[band.first + band.count / 2];
      background.cells(i, j) =
          coder.spec().input(j).kind == table::Kind::text
              ? cells(j, row)
              : cell_for(linalg::row(cells, j), std::span(sorted).subspan(band.first, band.count));
      chosen_ranks(j, i) = ranks(j, row);
    }
  }
  match_correlations(linalg::gram(shapes_of(ranks)), shapes_of(chosen_ranks), background.cells);
  return background;
}

}  // namespace rankstream::explaining
