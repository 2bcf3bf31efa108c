#include "model/tree.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rankstream::model {

constexpr std::size_t fewest_routed = 8;

// Seen from the last split backwards, a leaf's number stands for the next split of that leaf.
Tree::Tree(std::vector<kernels::Split> splits, std::vector<float> values)
    : splits_(std::move(splits)), values_(std::move(values)), children_(splits_.size()) {
  std::vector<std::uint16_t> next(leaves());
  std::iota(next.begin(), next.end(), splits_.size());
  for (std::size_t s = splits_.size(); s-- > 0;)
    children_[s] = {std::exchange(next[splits_[s].leaf], static_cast<std::uint16_t>(s)),
                    next[s + 1]};
}

void Tree::add_values(const std::uint8_t* const* columns, Rows rows, View scores) const {
  if (leaves() > kernels::most_routed_leaves || rows.list != nullptr ||
      rows.count < fewest_routed) {
    walk(columns, rows, scores);
    return;
  }
  std::array<std::uint8_t, 8 * kernels::leaf_block> found;
  for (std::size_t first = 0; first < rows.count; first += found.size()) {
    const std::size_t count = std::min(found.size(), rows.count - first);
    kernels::find_leaves(splits_, columns, rows.first + first, count, found.data());
    for (std::size_t k = 0; k < scores.rows; ++k)
      kernels::add_leaf_values(values_of(k), found.data(), count, &scores(k, first));
  }
}

// Many rows take one step each in turn, so that none waits for its own loads.
void Tree::walk(const std::uint8_t* const* columns, Rows rows, View scores) const {
  constexpr std::size_t together = kernels::leaf_block;
  std::array<std::uint16_t, together> nodes;
  std::array<std::array<std::uint16_t, together>, 2> moving;
  const std::size_t inner = splits_.size();
  for (std::size_t first = 0; first < rows.count; first += together) {
    const Rows some = rows.slice({first, std::min(together, rows.count - first)});
    std::fill_n(nodes.begin(), some.count, 0);
    if (inner > 0 && rows.list == nullptr && some.count >= fewest_routed)
      kernels::descend(splits_, children_.data(), columns, some.first, some.count, nodes.data());
    std::size_t count = 0;
    for (std::size_t i = 0; i < some.count; ++i) {
      moving[0][count] = static_cast<std::uint16_t>(i);
      count += static_cast<std::size_t>(nodes[i] < inner);
    }
    for (std::size_t side = 0; count > 0; side = 1 - side) {
      std::size_t still = 0;
      for (const std::size_t i : std::span(moving[side]).first(count)) {
        const kernels::Split split = splits_[nodes[i]];
        const unsigned past = unsigned{columns[split.column][some[i]]} - split.low;
        const std::uint16_t next =
            children_[nodes[i]][static_cast<std::size_t>(past > unsigned{split.high} - split.low)];
        nodes[i] = next;
        moving[1 - side][still] = static_cast<std::uint16_t>(i);
        still += static_cast<std::size_t>(next < inner);
      }
      count = still;
    }
    for (std::size_t k = 0; k < scores.rows; ++k) {
      for (std::size_t i = 0; i < some.count; ++i)
        scores(k, first + i) += values_of(k)[nodes[i] - splits_.size()];
    }
  }
}

}  // namespace rankstream::model
