#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/warnings.h"
#include "fit/folds.h"
#include "model/model.h"

namespace rankstream::fitting {

/// A model's scores for the rows that each fold holds out: rows x outputs, without padding.
using FoldScores = std::vector<std::vector<float>>;

/// What one fold knows of the targets.
struct FoldTargets {
  std::vector<double> means = {};
  std::vector<double> prior = {};      ///< The scores of the best constant, on its training rows.
  std::vector<float> statistics = {};  ///< For all rows, from its training rows.
  std::vector<std::vector<std::uint8_t>> tables = {};  ///< The like for the binning's codes.
  objective::Targets held_out = {};
};

class Binned;

/// All that the candidates share. Nothing in it changes while they train. A row is a position in
/// `rows`.
struct FitData : Immovable {
  /// Learns all of the model but its members.
  FitData(const Dataset::Contents& data, const FitOptions& options, model::Model& learned,
          ThreadPool& pool, Warnings& warnings);

  [[nodiscard]] std::size_t outputs() const { return model.outputs(); }
  [[nodiscard]] const objective::Objective& objective() const {
    return chosen_objective ? *chosen_objective : model.objective();
  }
  [[nodiscard]] bool has_numbers() const { return model.spec.target.task == Task::regress; }
  /// The numbers are many, and alike: pixels, spectra or embeddings.
  [[nodiscard]] bool one_unit() const { return model.encoder.scale == Scale::shared; }
  [[nodiscard]] encode::RowSupply supply(std::size_t fold) const {
    return {&*coder, rows, coded ? &*coded : nullptr, fold_targets[fold].statistics};
  }
  [[nodiscard]] View view(std::vector<float>& scores) const {
    return {scores.data(), scores.size() / outputs(), outputs(), outputs()};
  }
  /// The weighted sum of the training losses of a fold's held-out rows, from row `first` on. Their
  /// scores, in padded rows, are overwritten.
  [[nodiscard]] double held_out_loss(std::size_t fold, std::size_t first, View scores) const;
  /// The answers that follow from the scores of the rows at these positions.
  [[nodiscard]] Predictions answers(std::span<const std::uint32_t> positions,
                                    ConstView scores) const;
  /// The table's rows at these positions.
  [[nodiscard]] RowList table_rows(std::span<const std::uint32_t> positions) const;
  /// Each row's level in one of the encoder's categories.
  [[nodiscard]] RowList levels_of(std::size_t category) const;

  const Dataset::Contents& dataset;
  const model::Model& model;
  Effort effort;
  spec::TargetColumns target_columns;
  RowList rows;
  objective::Targets targets;
  std::unique_ptr<const objective::Objective> chosen_objective;  ///< For numbers.

  Folds folds;
  std::string folding;               ///< How they were made, in words.
  std::size_t time_column = absent;  ///< By which they are in order.
  std::size_t group_column = absent;
  std::vector<FoldTargets> fold_targets;

  std::vector<std::vector<std::size_t>> tied;  ///< Inputs that nearly determine one another.
  bool masked = false;                         ///< Some targets are missing.
  double sparse_entries = 0;                   ///< In a row, on average.
  std::optional<encode::TableCoder> coder;
  std::optional<encode::CodedRows> coded;
  std::shared_ptr<const Binned> binned;
};

}  // namespace rankstream::fitting
