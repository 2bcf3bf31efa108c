#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/warnings.h"
#include "fit/folds.h"
#include "infer/relations.h"
#include "rankstream/fit.h"
#include "spec/profile.h"

namespace rankstream::fitting {

/// Settles which rows must share a fold and which must come later, from the options or else from
/// the rows themselves.
class FoldChoice {
 public:
  /// A column that only names groups is taken out of the spec's inputs: new rows would come from
  /// new groups.
  FoldChoice(const Dataset::Contents& data, const RowList& rows, const objective::Targets& targets,
             const FitOptions& options, spec::DataSpec& spec, Warnings& warnings);

  /// Once the inputs are settled.
  [[nodiscard]] Folds make(const spec::DataSpec& spec, const spec::Profile& profile,
                           ThreadPool& pool);
  /// One line on how they were made.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] std::size_t time_column() const { return time_column_; }
  [[nodiscard]] std::size_t group_column() const { return std::min(group_column_, naming_column_); }

 private:
  [[nodiscard]] bool is_off(const std::optional<std::string>& option) const;
  void settle_times(const std::vector<std::size_t>& inputs);
  [[nodiscard]] std::vector<std::size_t> with_ignored_names(std::vector<std::size_t> inputs) const;
  void settle_groups(std::vector<std::size_t>& inputs);
  void join_copies(const std::vector<std::size_t>& inputs, const spec::Profile& profile,
                   ThreadPool& pool);
  void warn_of_giveaways(const std::vector<std::size_t>& inputs);

  const Dataset::Contents& data_;
  const RowList& rows_;
  const FitOptions& options_;
  Warnings& warnings_;
  infer::Relations relations_;
  FoldKeys keys_;
  std::size_t fewest_;                 ///< The folds that whatever is found must leave room for.
  std::size_t group_column_ = absent;  ///< It stays an input.
  std::size_t naming_column_ = absent;
  std::size_t time_column_ = absent;
  std::vector<std::string> rules_;
};

}  // namespace rankstream::fitting
