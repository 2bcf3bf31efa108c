#include "table/cell_store.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/shape.h"
#include "table/stored_cells.h"

namespace rankstream::table {
namespace {

// Adding 2^52 rounds to a whole number, which then stands in the lowest bits.
bool are_bytes(std::span<const double> values) {
  constexpr double shift = 0x1p52;
  std::uint64_t stray = 0;
  for (const double x : values) {
    stray |= (std::bit_cast<std::uint64_t>(x + shift) ^ std::bit_cast<std::uint64_t>(shift)) >> 8U;
    stray |= std::bit_cast<std::uint64_t>(x + shift - shift - x) << 1U;
  }
  return stray == 0;
}

}  // namespace

// Without branches, so that it is vectorised. The difference is NaN for a gap.
bool are_floats(std::span<const double> values) {
  double error = 0;
  for (const double x : values) error = std::abs(static_cast<float>(x) - x) > 0 ? 1 : error;
  return error == 0;
}

template <class Cell>
void CellStore::put(std::span<const double> row) {
  std::ranges::transform(row, extend<Cell>(row.size()),
                         [](double value) { return static_cast<Cell>(value); });
}

template <class Old, class Wider>
void CellStore::widen() {
  const io::Bytes old = std::move(spool_).finish();
  spool_ = io::Spool(room_, saturating_product(expected_, sizeof(Wider)));
  cell_bytes_ = sizeof(Wider);
  std::vector<Old> some;
  for (std::size_t done = 0; done < old.size(); done += some.size() * sizeof(Old)) {
    some.resize(std::min(old.size() - done, mebibyte / 16) / sizeof(Old));
    old.copy(done, {reinterpret_cast<char*>(some.data()), some.size() * sizeof(Old)});
    put<Wider>(std::vector<double>(some.begin(), some.end()));
  }
}

void CellStore::widen_to_doubles() { widen<float, double>(); }

void CellStore::append(std::span<const double> row) {
  if (cell_bytes_ == 1 && !are_bytes(row)) widen<std::uint8_t, float>();
  if (cell_bytes_ == sizeof(float) && !are_floats(row)) widen<float, double>();
  switch (cell_bytes_) {
    case 1: put<std::uint8_t>(row); break;
    case sizeof(float): put<float>(row); break;
    default: put<double>(row);
  }
}

void CellStore::move_into(Table& table) && {
  io::Bytes cells = std::move(spool_).finish();
  const std::size_t width = table.columns.size();
  const io::PackedArray layout{.type = cell_bytes_ == 1 ? 'u' : 'f',
                               .item_bytes = cell_bytes_,
                               .shape = {cells.size() / cell_bytes_ / width, width}};
  attach_cells(std::move(cells), layout, table);
}

}  // namespace rankstream::table
