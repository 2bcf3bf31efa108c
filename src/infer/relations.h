#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "objective/objective.h"
#include "spec/dataset.h"

namespace rankstream::infer {

/// Looks for rows whose targets are more alike than their inputs could explain to new rows. Folds
/// that parted such rows would flatter a model.
class Relations {
 public:
  /// `targets` are those of `rows`. All must outlive it.
  Relations(const Dataset::Contents& data, const RowList& rows, const objective::Targets& targets);

  /// A column of times that the rows follow, if neighbours in time are alike: in all the rows, or
  /// within the levels of another column.
  [[nodiscard]] std::optional<std::size_t> find_time(const std::vector<std::size_t>& columns) const;

  /// A column with many small groups of rows, within which the target hardly varies. Groups that
  /// last through most of the `times` are meant to recur.
  [[nodiscard]] std::optional<std::size_t> find_groups(const std::vector<std::size_t>& columns,
                                                       const std::vector<double>& times) const;
  /// Whether such a column only names its groups, and so says nothing about new ones.
  [[nodiscard]] bool only_names(std::size_t column) const;

  /// The columns that each tell the target, all but exactly.
  [[nodiscard]] std::vector<std::size_t> find_giveaways(
      const std::vector<std::size_t>& columns) const;

 private:
  struct Entry;
  struct Contrast;

  [[nodiscard]] double cell(std::size_t position, std::size_t column) const {
    return table_.at(rows_[position], column);
  }
  [[nodiscard]] Entry entry(std::size_t position, double level, double order) const;
  [[nodiscard]] double distance(const Entry& one, const Entry& other) const;
  [[nodiscard]] Contrast contrast_within(std::vector<Entry>& entries) const;
  [[nodiscard]] bool is_followed(std::size_t column) const;
  [[nodiscard]] double likeness_in_time(std::size_t time, std::size_t series) const;
  [[nodiscard]] std::vector<Entry> some_groups(std::size_t column, std::size_t wanted) const;
  [[nodiscard]] double grouping(std::size_t column, const std::vector<double>& times) const;

  const Dataset::Contents& data_;
  const table::Table& table_;
  const RowList& rows_;
  const objective::Targets& targets_;
  std::vector<float> quantiles_;  ///< Of the first target, if it is a number.
};

}  // namespace rankstream::infer
