#include "spec/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"

namespace rankstream::spec {

std::vector<double> weigh_classes(const Dataset::Contents& data, const RowList& rows,
                                  const Target& target, bool balance,
                                  const std::map<std::string, double>& by_label) {
  if (!balance && by_label.empty()) return {};
  if (target.classes.empty())
    refuse("`class_weights` needs classes, but the task is {}.",
           target.answers.empty() ? "regression" : "multilabel");
  const TargetReader reader(data.target_columns(), target);
  std::vector<double> weights(target.classes.size(), balance ? 0 : 1);
  if (balance) {
    for (const std::size_t row : rows)
      weights[reader.label(row)] += data.weights.empty() ? 1 : data.weights[row];
    for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;
  }
  for (const auto& [label, weight] : by_label) {
    const std::uint32_t index = reader.find(label);
    if (index == unknown_class) {
      std::vector<std::string> known = target.output_names();
      std::ranges::transform(known, known.begin(), in_quotes);
      refuse("`class_weights` names {}, which is no class. The classes are {}.", in_quotes(label),
             some_of(known));
    }
    weights[index] *= weight;
  }
  return weights;
}

objective::Targets weighted_targets(const TargetColumns& columns, const RowList& rows,
                                    const Target& target, const std::vector<double>& class_weights,
                                    Communicator& processes) {
  objective::Targets targets = TargetReader(columns, target).encode(rows);
  if (columns.weights.empty() && class_weights.empty() && columns.exposure_column == absent)
    return targets;
  std::vector<double> weights(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    weights[i] = columns.weight(rows[i]) * columns.exposure(rows[i]) *
                 (class_weights.empty() ? 1 : class_weights[targets.labels[i]]);
  const double mean = processes.total(std::accumulate(weights.begin(), weights.end(), 0.0)) /
                      static_cast<double>(processes.total(rows.size()));
  if (mean <= 0 || !std::isfinite(mean))
    refuse(
        "The rows' weights have a mean of {}. Give `weights` and `class_weights` ordinary positive "
        "numbers.",
        mean);
  for (const double weight : weights) targets.weights.push_back(static_cast<float>(weight / mean));
  return targets;
}

}  // namespace rankstream::spec
