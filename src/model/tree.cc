#include "model/tree.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rankstream::model {

namespace {

constexpr std::size_t fewest_routed = 8;

bool is_outside(kernels::Split split, unsigned bin) {
  return bin - split.low > unsigned{split.high} - split.low;
}

// Many trees take one step each in turn, so that none waits for its own loads.
void add_row_values(std::span<const std::shared_ptr<const Tree>> trees,
                    const std::uint8_t* const* columns, std::size_t row, View scores) {
  struct Walk {
    const kernels::Split* splits;
    const kernels::Children* children;
    std::uint32_t inner;
    std::uint32_t node;
  };
  constexpr std::size_t together = 128;
  std::array<Walk, together> walks;
  std::array<std::array<std::uint8_t, together>, 2> moving;
  for (std::size_t first = 0; first < trees.size(); first += together) {
    const std::span some = trees.subspan(first, std::min(together, trees.size() - first));
    std::size_t count = 0;
    for (std::size_t t = 0; t < some.size(); ++t) {
      const auto inner = static_cast<std::uint32_t>(some[t]->splits().size());
      walks[t] = {some[t]->splits().data(), inner > 0 ? &some[t]->children(0) : nullptr, inner, 0};
      moving[0][count] = static_cast<std::uint8_t>(t);
      count += static_cast<std::size_t>(inner > 0);
    }
    for (std::size_t side = 0; count > 0; side = 1 - side) {
      for (const std::uint8_t t : std::span(moving[side]).first(std::exchange(count, 0))) {
        auto& [splits, children, inner, node] = walks[t];
        const kernels::Split split = splits[node];
        node = children[node][is_outside(split, columns[split.column][row]) ? 1 : 0];
        moving[1 - side][count] = t;
        count += static_cast<std::size_t>(node < inner);
      }
    }
    for (std::size_t k = 0; k < scores.rows; ++k) {
      float sum = scores(k, 0);
      for (std::size_t t = 0; t < some.size(); ++t)
        sum += some[t]->values_of(k)[walks[t].node - walks[t].inner];
      scores(k, 0) = sum;
    }
  }
}

}  // namespace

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
        const std::uint16_t next =
            children_[nodes[i]][is_outside(split, columns[split.column][some[i]]) ? 1 : 0];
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

void add_values(std::span<const std::shared_ptr<const Tree>> trees,
                const std::uint8_t* const* columns, Rows rows, View scores) {
  if (rows.count >= fewest_routed) {
    for (const auto& tree : trees) tree->add_values(columns, rows, scores);
    return;
  }
  for (std::size_t i = 0; i < rows.count; ++i)
    add_row_values(trees, columns, rows[i], scores.column_range(i, 1));
}

}  // namespace rankstream::model
