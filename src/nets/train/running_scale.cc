#include "nets/train/running_scale.h"

#include <algorithm>
#include <cmath>

#include "encode/fit_encoder.h"
#include "infer/scale.h"

namespace rankstream::training {
namespace {

// `part` is the new rows' share of the weight.
void merge_summaries(std::vector<spec::Summary>& old, const std::vector<spec::Summary>& added,
                     double part) {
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

std::vector<spec::Summary> checked_summaries(const spec::Subset& subset, ThreadPool& pool) {
  Communicator alone;
  std::vector<spec::Summary> found = spec::summarize(subset, pool, alone);
  for (std::size_t j = 0; j < found.size(); ++j)
    spec::require_within(subset, j, found[j], spec::largest_input);
  return found;
}

}  // namespace

void RunningScale::add(const Dataset::Contents& data, const RowList& rows, bool with_targets,
                       ThreadPool& pool) {
  RowList counting = rows;
  const spec::Subset subset{data.table, counting, data.weights};
  std::erase_if(counting, [&](std::size_t row) { return subset.weight(row) == 0; });
  if (counting.empty()) refuse("Every training row has a weight of zero. Give some rows more.");
  double added = 0;
  for (const std::size_t row : counting) added += subset.weight(row);
  weight += added;

  const std::vector<spec::Summary> columns = checked_summaries(subset, pool);
  merge_summaries(inputs, columns, added / weight);
  for (spec::Summary& input : inputs) {
    if (input.is_only_rounding()) input.deviation = 0;
  }
  if (with_targets) {
    merge_summaries(targets, checked_summaries({*data.labels, counting, data.weights}, pool),
                    added / weight);
    for (spec::Summary& target : targets) target.indicator = false;
  }
  Communicator alone;
  if (!scale && infer::is_mostly_zero(subset, alone)) scale = Scale::sparse;
  const RowList all = rows_in({0, columns.size()});
  if (!scale) scale = infer::choose_scale(subset, {all.begin(), all.end()}, columns, alone);
}

void RunningScale::apply(model::Model& network) const {
  const std::size_t features = network.encoder.numbers.size();
  if (inputs.size() != features || (!targets.empty() && targets.size() != network.outputs()))
    refuse("The network has {} inputs and {} outputs, which the data does not fit. Start anew.",
           features, network.outputs());
  network.encoder.scale = scale.value_or(Scale::none);
  encode::fit_scale(inputs, network.encoder);
  for (std::size_t k = 0; k < targets.size() && network.encoder.scale != Scale::none; ++k) {
    network.spec.target.offset.at(k) = targets[k].mean;
    network.spec.target.factor[k] =
        targets[k].deviation > 1 / spec::largest_input ? 1 / targets[k].deviation : 1;
  }
}

}  // namespace rankstream::training
