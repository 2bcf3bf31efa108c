#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/communicator.h"
#include "core/thread_pool.h"
#include "core/warnings.h"
#include "features/dataset.h"
#include "features/table_source.h"
#include "features/targets.h"

namespace rankstream::features {

struct PrepareOptions {
  std::optional<Task> task = {};
  std::optional<Scale> scale = {};
  const Preprocessing* given = nullptr;  ///< Use this instead of learning one.
  double validation = 0;
  bool balance_classes = false;
  std::map<std::string, double> class_weights = {};
  std::uint64_t seed = 0;
  bool plain = false;  ///< As in InputRules.
  std::size_t outputs =
      0;  ///< Of the weights that training starts from, if nothing else is known of them.
};

/// This process's rows with their targets.
struct LabelledRows {
  std::unique_ptr<TableSource> rows;
  Targets targets;
  std::size_t first = 0;  ///< The place of its first row among those of all processes.
  std::size_t total = 0;
};

/// A data set's rows, split and encoded for training. It refers to the data set's tables.
struct EncodedRows {
  std::unique_ptr<const Preprocessing> preprocessing;
  TargetColumns target_columns;
  LabelledRows training;
  std::optional<LabelledRows> validation;
  double training_weight = 0;          ///< The sum of the rows' weights, before any class weights.
  std::uint32_t weights_checksum = 0;  ///< Of the row and class weights.
  bool mostly_zero = false;
};

/// Drops rows without a target or weight, splits the rest, and learns the preprocessing from the
/// training rows alone. Every process knows all the targets, so all make the same choices.
[[nodiscard]] EncodedRows prepare(const Dataset::Contents& data, const PrepareOptions& options,
                                  ThreadPool& pool, Communicator& processes, Warnings& warnings);

/// Of the training rows' cells and targets as they were read, and of the columns' roles. It does
/// not depend on how the rows are shared among threads and processes.
[[nodiscard]] std::uint32_t checksum(const EncodedRows& prepared, ThreadPool& pool,
                                     Communicator& processes);

}  // namespace rankstream::features
