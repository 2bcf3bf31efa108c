#include "trees/grower.h"

#include <algorithm>
#include <utility>

#include "core/random.h"

namespace rankstream::trees {

using kernels::group_columns;

namespace {

// A matrix is only aligned room here.
kernels::Terms* terms_in(FloatMatrix& room, std::size_t row) {
  return reinterpret_cast<kernels::Terms*>(room.view().row(row));
}

}  // namespace

Grower::Grower(const Settings& settings, std::size_t window)
    : settings_(settings),
      terms_(FloatMatrix::for_overwrite(1, 2 * window)),

      lists_{RowList(window + vector_floats), RowList(window)} {}

// Columns with few bins come last, so that their group's histogram is short.
void Grower::pack(std::span<const Column> columns, std::span<const std::uint16_t> chosen,
                  Range rows) {
  chosen_.assign(chosen.begin(), chosen.end());
  std::ranges::sort(chosen_, {}, [&](std::uint16_t j) { return std::pair(-columns[j].top, j); });
  count_ = rows.count;
  const std::size_t width = round_up(chosen_.size(), group_columns);
  bins_.resize(std::max(bins_.size(), count_ * width));
  lanes_.assign(4 * width, 0);
  packed_ = {bins_.data(),
             chosen_.size(),
             width,
             terms_in(terms_, 0),
             lanes_.data(),
             lanes_.data() + width,
             lanes_.data() + 2 * width,
             lanes_.data() + 3 * width};
  std::vector<const std::uint8_t*> starts;
  for (std::size_t lane = 0; lane < chosen_.size(); ++lane) {
    const Column& column = columns[chosen_[lane]];
    starts.push_back(column.bins + rows.first);
    lanes_[lane] = column.top;
    lanes_[width + lane] = column.ordered ? -1 : 0;
    lanes_[2 * width + lane] = column.gaps ? 1 : 0;
    lanes_[3 * width + lane] = column.direction;
  }
  histogram_size_ = 0;
  for (std::size_t lane = 0; lane < width; lane += group_columns) {
    kernels::pack_columns(
        std::span(starts).subspan(lane, std::min(group_columns, starts.size() - lane)), count_,
        &bins_[lane], width);
    histogram_size_ += packed_.depth(lane) * group_columns;
  }
  if (!settings_.random && histograms_.columns() < 2 * histogram_size_)
    histograms_ = FloatMatrix::for_overwrite(settings_.leaves, 2 * histogram_size_);
}

std::span<const std::uint32_t> Grower::rows_of(std::size_t leaf) const {
  const Leaf& own = leaves_[leaf];
  return std::span(lists_[own.side]).subspan(own.rows.first, own.rows.count);
}

std::span<kernels::Terms> Grower::histogram(std::size_t number) {
  return {terms_in(histograms_, number), histogram_size_};
}

// Only the smaller child's rows are read. The other has what is left of the parent's histogram.
void Grower::fill_children(std::size_t first, std::size_t second) {
  const std::size_t parents = leaves_[first].histogram;
  const std::size_t fresh = second;
  if (leaves_[first].rows.count > leaves_[second].rows.count) std::swap(first, second);
  leaves_[first].histogram = fresh;
  leaves_[second].histogram = parents;
  kernels::fill_histogram(packed_, rows_of(first), histogram(fresh).data());
  kernels::subtract_histogram(histogram(fresh).data(), histogram(parents));
}

// Rows are not counted in a search: each is taken to have the leaf's mean curvature.
void Grower::search(std::size_t leaf, std::uint64_t key) {
  Leaf& own = leaves_[leaf];
  if (own.rows.count < 2 * settings_.leaf_rows) return;
  const double curvature = kernels::curvature_of(own.total);
  const double least = curvature * (static_cast<double>(settings_.leaf_rows) - 0.5) /
                       static_cast<double>(own.rows.count);
  const kernels::SplitRule rule{own.total, l2_,
                                std::max(static_cast<std::int32_t>(least), own.least)};
  if (settings_.random) {
    // Few columns may all draw cuts that miss the rows.
    constexpr std::size_t attempts = 3;
    own.cut = {};
    for (std::size_t k = 0; k < attempts && own.cut.score == 0; ++k)
      own.cut = kernels::random_cut(packed_, rows_of(leaf), rule, scramble(key, k));
  } else {
    own.cut = kernels::best_cut(packed_, histogram(own.histogram).data(), rule);
  }
  const double gradient = kernels::gradient_of(own.total);
  const double whole = gradient * gradient / (curvature + l2_);
  constexpr double rounding = 1 + 1e-6;
  if (own.cut.score <= rounding * whole) return;
  waiting_.emplace_back(own.cut.score - whole, leaf);
  std::ranges::push_heap(waiting_);
}

std::vector<kernels::Split> Grower::grow(const float* gradients, const float* curvatures,
                                         std::uint64_t key) {
  const kernels::Drawn drawn =
      kernels::draw_rows(gradients, curvatures, {settings_.row_share, settings_.focus, key}, count_,
                         lists_[0].data(), terms_in(terms_, 0));
  l2_ = static_cast<float>(std::clamp(settings_.l2 * drawn.unit, 1.0, 1e12));
  leaves_.assign(1, {{0, drawn.rows}, 0, drawn.total});
  waiting_.clear();
  gains_.clear();
  if (!settings_.random) kernels::fill_histogram(packed_, rows_of(0), histogram(0).data());
  search(0, key);
  std::vector<kernels::Split> splits;
  while (!waiting_.empty()) {
    std::ranges::pop_heap(waiting_);
    const auto [gain, leaf] = waiting_.back();
    waiting_.pop_back();
    const auto [rows, side, total, room, cut, least] = leaves_[leaf];
    const std::size_t inside =
        kernels::partition(packed_, cut, rows_of(leaf), &lists_[1 - side][rows.first]);
    // A leaf of one row would store its target, so the search goes on among heavier sides.
    if (inside < 2 || rows.count - inside < 2) {
      leaves_[leaf].least = kernels::curvature_of(inside < 2 ? cut.inside : total - cut.inside) + 1;
      search(leaf, scramble(key, absent - static_cast<std::size_t>(least)));
      continue;
    }
    const std::size_t fresh = leaves_.size();
    leaves_[leaf] = {{rows.first, inside}, 1 - side, cut.inside, room};
    leaves_.push_back({{rows.first + inside, rows.count - inside}, 1 - side, total - cut.inside});
    splits.push_back({static_cast<std::uint16_t>(leaf), chosen_[cut.lane], cut.low, cut.high});
    gains_.push_back(gain);
    if (leaves_.size() == settings_.leaves) break;
    if (std::max(inside, rows.count - inside) < 2 * settings_.leaf_rows) continue;
    if (!settings_.random) fill_children(leaf, fresh);
    search(leaf, scramble(key, 2 * fresh));
    search(fresh, scramble(key, 2 * fresh + 1));
  }
  return splits;
}

}  // namespace rankstream::trees
