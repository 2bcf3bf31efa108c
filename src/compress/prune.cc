#include "compress/prune.h"

#include <algorithm>
#include <cmath>

#include "compress/cuts.h"
#include "compress/prune_units.h"

namespace rankstream::compressing {
namespace {

template <class Values>
void keep_at(const std::vector<std::size_t>& kept, const Values* from, Values* to) {
  std::ranges::transform(kept, to, [&](std::size_t j) { return from[j]; });
}

void remove_units(const std::vector<UnitPruner>& pruners, Student& student) {
  std::vector<FloatMatrix>& layers = student.weights.layers;
  for (std::size_t layer = 0; layer < pruners.size(); ++layer) {
    const std::vector<std::size_t>& kept = pruners[layer].kept();
    FloatMatrix narrow(layers[layer].rows(), kept.size());
    for (std::size_t i = 0; i < narrow.rows(); ++i)
      keep_at<float>(kept, layers[layer].view().row(i), narrow.view().row(i));
    layers[layer] = std::move(narrow);
    layers[layer + 1] = pruners[layer].next_layer();
    if (student.signs.empty()) continue;
    keep_at<float>(kept, student.signs[layer].data(), student.signs[layer].data());
    student.signs[layer].resize(kept.size());
  }
}

}  // namespace

Student prune(const Student& student, const Survey& survey, std::size_t freed, std::size_t width) {
  std::vector<std::size_t> widths = student.weights.widths();
  const std::vector<Cut> cuts = list_cuts(student, survey, widths[1] * width + 1);
  std::vector<UnitPruner> pruners;
  pruners.reserve(survey.hidden.size());
  for (std::size_t layer = 0; layer < survey.hidden.size(); ++layer)
    pruners.emplace_back(student, survey, layer);
  std::size_t taken = 0;
  for (std::size_t total = 0; total < freed;) {
    // The last cut would leave no feature.
    const bool cuttable = taken + 1 < cuts.size();
    std::size_t bytes =
        cuttable ? cuts[taken].rows * (widths[1] * width + 1) + cuts[taken].bytes : 0;
    double price = cuttable ? cuts[taken].cost / static_cast<double>(bytes) : HUGE_VAL;
    std::size_t chosen = absent;
    for (std::size_t layer = 0; layer < pruners.size(); ++layer) {
      const std::size_t own = (widths[layer] + widths[layer + 2]) * width + sizeof(float) + 1;
      if (const double asked = pruners[layer].next_cost() / static_cast<double>(own); asked < price)
        std::tie(price, bytes, chosen) = std::tuple(asked, own, layer);
    }
    if (std::isinf(price)) break;
    total += bytes;
    if (chosen == absent) {
      widths[0] -= cuts[taken++].rows;
    } else {
      pruners[chosen].remove_next();
      --widths[chosen + 1];
    }
  }
  Student pruned = apply_cuts(student, survey, std::span(cuts).first(taken));
  remove_units(pruners, pruned);
  return pruned;
}

}  // namespace rankstream::compressing
