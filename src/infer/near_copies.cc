#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/random.h"
#include "infer/copies.h"

namespace rankstream::infer {
namespace {

constexpr std::size_t axes = 8;
// Rows are near within this root mean square, in deviations of each column.
constexpr float radius = 0.04F;

// A random projection of a row's numbers, and a hash of what must be equal: its texts and gaps.
struct Sketch {
  std::array<float, axes> place{};
  std::uint64_t rest = 0;

  [[nodiscard]] float distance(const Sketch& other) const {
    float squares = 0;
    for (std::size_t k = 0; k < axes; ++k)
      squares += (place[k] - other.place[k]) * (place[k] - other.place[k]);
    return std::sqrt(squares / axes);
  }
};

std::vector<Sketch> sketch_rows(const spec::Subset& subset, const std::vector<std::size_t>& columns,
                                const std::vector<spec::Summary>& summaries) {
  std::vector<std::array<float, axes>> weights(columns.size());
  Random random(0, Stream::samples);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const double deviation = summaries[columns[j]].deviation;
    for (float& weight : weights[j])
      weight =
          deviation > 1e-30
              ? static_cast<float>(random.symmetric() *
                                   std::sqrt(3 / static_cast<double>(columns.size())) / deviation)
              : 0;
  }
  std::vector<Sketch> sketches(subset.rows.size());
  table::RowReader reader(subset.table);
  std::vector<double> scratch;
  for (std::size_t i = 0; i < sketches.size(); ++i) {
    reader.load({&subset.rows[i], 1});
    const ArrayView::Pointer cells = reader.cells(0, scratch);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const spec::Summary& summary = summaries[columns[j]];
      const double cell = table::cell_at(cells, columns[j]);
      const bool usual = cell >= summary.lowest && cell <= summary.highest;
      if (!usual || subset.table.columns[columns[j]].kind == table::Kind::text) {
        sketches[i].rest += scramble(std::isnan(cell) ? 1 : std::bit_cast<std::uint64_t>(cell), j);
        continue;
      }
      const auto centered = static_cast<float>(cell - summary.mean);
      for (std::size_t k = 0; k < axes; ++k) sketches[i].place[k] += weights[j][k] * centered;
    }
  }
  return sketches;
}

// Where rows merely lie close, four times the radius holds at least four times as many.
bool are_clumped(const std::vector<Sketch>& sketches) {
  const std::size_t asked = std::min<std::size_t>(sketches.size(), 60);
  std::size_t with_near = 0;
  std::size_t near = 0;
  std::size_t wider = 0;
  for (std::size_t k = 0; k < asked; ++k) {
    const Sketch& own = sketches[scramble(0, k) % sketches.size()];
    const std::size_t before = near;
    for (const Sketch& other : sketches) {
      const float distance = other.rest == own.rest ? own.distance(other) : 0;
      near += distance > 0 && distance < radius ? 1 : 0;
      wider += distance > 0 && distance < 4 * radius ? 1 : 0;
    }
    with_near += near > before ? 1 : 0;
  }
  return 5 * with_near >= asked && 2 * wider < 3 * near &&
         near < std::min<std::size_t>(30, sketches.size() / 10) * with_near;
}

}  // namespace

// Near rows share a cell in most of several shifted grids.
RowList find_near_copies(const spec::Subset& subset, const std::vector<std::size_t>& columns,
                         const std::vector<spec::Summary>& summaries) {
  constexpr std::size_t most_cells = 5'000'000;
  if (subset.table.sparse || columns.size() < 3 ||
      subset.rows.size() * std::max<std::size_t>(columns.size(), 25) > most_cells)
    return {};
  const std::vector<Sketch> sketches = sketch_rows(subset, columns, summaries);
  if (!are_clumped(sketches)) return {};
  RowList firsts = rows_in({0, sketches.size()});
  constexpr std::size_t grids = 16;
  for (std::size_t grid = 0; grid < grids; ++grid) {
    Interrupt::poll();
    std::unordered_map<std::uint64_t, std::uint32_t> cells;
    for (std::uint32_t i = 0; i < sketches.size(); ++i) {
      std::uint64_t cell = sketches[i].rest;
      for (std::size_t k = 0; k < axes; ++k) {
        const auto shift = static_cast<float>(scramble(grid, k) % 256) / 256;
        cell = scramble(cell, std::bit_cast<std::uint32_t>(
                                  std::floor(sketches[i].place[k] / (8 * radius) + shift)));
      }
      const std::uint32_t earlier = cells.try_emplace(cell, i).first->second;
      if (sketches[i].distance(sketches[earlier]) < 2 * radius)
        firsts[i] = std::min(firsts[i], earlier);
    }
  }
  for (std::uint32_t& first : firsts) first = firsts[first];
  return firsts;
}

}  // namespace rankstream::infer
