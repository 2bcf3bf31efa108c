#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "features/targets.h"

/// What is to be learned from a data set: from which rows, with which targets and weights.
namespace rankstream::features {

/// The rows that have a target and a weight above 0. Refuses data with nothing to learn from.
[[nodiscard]] RowList usable_rows(const Dataset::Contents& data, Warnings& warnings);

/// What the caller knows of the task.
struct TaskHints {
  std::optional<Task> task = {};
  bool weighs_classes = false;
  std::size_t outputs = 0;  ///< Those of weights that are given, or 0.
};

/// The task, with its classes or labels. Numbers are not yet scaled.
[[nodiscard]] TargetEncoding choose_task(const Dataset::Contents& data, const RowList& rows,
                                         const TaskHints& hints, Warnings& warnings);

/// Standardises numeric targets, unless `scale` is none, and warns of wild ones. `rows` are those
/// of all processes, which all know the targets.
void fit_target_scale(const Dataset::Contents& data, const RowList& rows, Scale scale,
                      ThreadPool& pool, TargetEncoding& encoding, Warnings& warnings);

/// A weight for each class, or none if neither `balance` nor `by_label` asks for any.
[[nodiscard]] std::vector<double> weigh_classes(const Dataset::Contents& data, const RowList& rows,
                                                const TargetEncoding& encoding, bool balance,
                                                const std::map<std::string, double>& by_label);

/// Each row's own weight times its class's, with a mean of 1 over all processes. Empty if there are
/// no weights of either kind.
[[nodiscard]] std::vector<float> row_weights(const Dataset::Contents& data, const RowList& rows,
                                             const std::vector<std::uint32_t>& labels,
                                             const std::vector<double>& class_weights,
                                             Communicator& processes);

}  // namespace rankstream::features
