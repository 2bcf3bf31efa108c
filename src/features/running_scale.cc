#include "features/running_scale.h"

#include <algorithm>
#include <cmath>

#include "features/scaling.h"
#include "features/sparse_block.h"

namespace rankstream::features {
namespace {

// `part` is the new rows' share of the weight.
void merge_summaries(std::vector<Summary>& old, const std::vector<Summary>& added, double part) {
  if (old.empty()) old = added;
  if (old.size() != added.size())
    refuse("There are {} columns, but earlier rows had {}. Give the same.", added.size(),
           old.size());
  for (std::size_t j = 0; j < old.size() && part < 1; ++j) {
    const double gap = added[j].mean - old[j].mean;
    old[j].deviation =
        std::sqrt((1 - part) * std::pow(old[j].deviation, 2) +
                  part * std::pow(added[j].deviation, 2) + part * (1 - part) * gap * gap);
    old[j].mean += part * gap;
    old[j].lowest = std::min(old[j].lowest, added[j].lowest);
    old[j].highest = std::max(old[j].highest, added[j].highest);
    old[j].indicator = old[j].indicator && added[j].indicator;
  }
}

std::vector<Summary> checked_summaries(const Subset& subset, ThreadPool& pool) {
  Communicator alone;
  std::vector<Summary> found = summarize(subset, pool, alone);
  for (std::size_t j = 0; j < found.size(); ++j) require_within(subset, j, found[j], largest_input);
  return found;
}

}  // namespace

void RunningScale::add(const Dataset::Contents& data, const RowList& rows, bool with_targets,
                       ThreadPool& pool) {
  RowList counting = rows;
  const Subset subset{data.table, counting, data.weights};
  std::erase_if(counting, [&](std::size_t row) { return subset.weight(row) == 0; });
  if (counting.empty()) refuse("Every training row has a weight of zero. Give some rows more.");
  double added = 0;
  for (const std::size_t row : counting) added += subset.weight(row);
  weight += added;

  const std::vector<Summary> columns = checked_summaries(subset, pool);
  merge_summaries(inputs, columns, added / weight);
  for (Summary& input : inputs) {
    if (input.is_only_rounding()) input.deviation = 0;
  }
  if (with_targets) {
    merge_summaries(targets, checked_summaries({*data.labels, counting, data.weights}, pool),
                    added / weight);
    for (Summary& target : targets) target.indicator = false;
  }
  Communicator alone;
  if (!scale && is_mostly_zero(subset, alone)) scale = Scale::sparse;
  if (scale) return;
  std::vector<Measure> measures;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (!columns[j].indicator && columns[j].deviation > 0) measures.push_back({j, columns[j]});
  }
  scale = choose_scale(subset, measures, alone);
}

void RunningScale::apply(Preprocessing& preprocessing) const {
  if (inputs.size() != preprocessing.features() ||
      (!targets.empty() && targets.size() != preprocessing.targets.outputs())) {
    refuse("The network has {} inputs and {} outputs, which the data does not fit. Start anew.",
           preprocessing.features(), preprocessing.targets.outputs());
  }
  InputEncoding& encoding = preprocessing.inputs;
  encoding.scale = scale.value_or(Scale::none);
  std::vector<Summary> columns = inputs;
  for (std::size_t j = 0; j < columns.size(); ++j)
    encoding.fill[j] = columns[j].mean = handy_mean(columns[j]);
  fit_scale(columns, encoding.scale, encoding.offset, encoding.factor);
  if (targets.empty()) return;
  fit_scale(targets, encoding.scale == Scale::none ? Scale::none : Scale::standard,
            preprocessing.targets.offset, preprocessing.targets.factor);
}

}  // namespace rankstream::features
