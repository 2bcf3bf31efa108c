#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/warnings.h"
#include "encode/plain_source.h"
#include "model/model.h"

namespace rankstream::training {

struct PrepareOptions {
  std::optional<Task> task = {};
  std::optional<Scale> scale = {};
  const model::Model* given = nullptr;  ///< Use its spec and its encoder.
  double validation = 0;
  bool balance_classes = false;
  std::map<std::string, double> class_weights = {};
  std::uint64_t seed = 0;
  bool guarded = true;  ///< As in DataSpec.
  std::size_t outputs =
      0;  ///< Of the weights that training starts from, if nothing else is known of them.
};

/// This process's rows with their targets.
struct LabelledRows {
  RowList table_rows;
  std::unique_ptr<encode::PlainSource> rows;
  objective::Targets targets;
  std::size_t first = 0;  ///< The place of its first row among those of all processes.
  std::size_t total = 0;
};

/// A data set's rows, split and encoded for training. It refers to the data set's tables.
struct EncodedRows {
  std::shared_ptr<model::Model> model;  ///< It gets its member when the run ends.
  std::unique_ptr<const encode::TableCoder> coder;
  spec::TargetColumns target_columns;
  LabelledRows training;
  std::optional<LabelledRows> validation;
  double training_weight = 0;          ///< The sum of the rows' weights, before any class weights.
  std::uint32_t weights_checksum = 0;  ///< Of the row and class weights.
  bool mostly_zero = false;
};

/// Drops rows without a target or weight, splits the rest, and learns the spec and the encoder from
/// the training rows alone. Every process knows all the targets, so all make the same choices.
[[nodiscard]] EncodedRows prepare(const Dataset::Contents& data, const PrepareOptions& options,
                                  ThreadPool& pool, Communicator& processes, Warnings& warnings);

/// Of the training rows' cells and targets as they were read, and of the columns' roles. It does
/// not depend on how the rows are shared among threads and processes.
[[nodiscard]] std::uint32_t checksum(const EncodedRows& prepared, ThreadPool& pool,
                                     Communicator& processes);

}  // namespace rankstream::training
