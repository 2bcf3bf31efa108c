#include "formats/cell_store.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/pages.h"

namespace rankstream::formats {
namespace {

bool is_byte(double x) { return x >= 0 && x <= 255 && static_cast<std::uint8_t>(x) == x; }

bool is_float(double x) {
  return std::isnan(x) ||
         (std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x);
}

}  // namespace

CellStore::CellStore(std::size_t capacity) : capacity_(capacity) { widen<std::uint8_t>(); }

template <class Wider>
void CellStore::widen() {
  std::vector<Wider> wider;
  wider.reserve(capacity_);
  prefer_huge_pages(wider.data(), capacity_ * sizeof(Wider));
  std::visit([&](const auto& cells) { wider.assign(cells.begin(), cells.end()); }, cells_);
  cells_ = std::move(wider);
}

void CellStore::append(std::span<const double> row) {
  if (cells_.index() == 0 && !std::ranges::all_of(row, is_byte)) widen<float>();
  if (cells_.index() == 1 && !std::ranges::all_of(row, is_float)) widen<double>();
  std::visit([&](auto& cells) { cells.insert(cells.end(), row.begin(), row.end()); }, cells_);
}

void CellStore::move_into(Table& table) {
  std::visit(
      [&]<class T>(std::vector<T>& cells) {
        const auto owner = std::make_shared<const std::vector<T>>(std::move(cells));
        const std::size_t width = table.columns.size();
        table.cells = {owner->data(), owner->size() / width, width};
        table.owner = owner;
      },
      cells_);
}

}  // namespace rankstream::formats
