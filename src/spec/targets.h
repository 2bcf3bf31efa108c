#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/number_map.h"
#include "objective/objective.h"
#include "spec/levels.h"
#include "spec/spec.h"

namespace rankstream::spec {

/// The columns that hold a data set's targets; none if it has no targets.
struct TargetColumns {
  const table::Table* table = nullptr;
  std::vector<std::size_t> columns = {};
  std::span<const double> weights = {};  ///< One for each row, unless a column has them.
  const table::Table* inputs = nullptr;  ///< It has these two columns, if they are not `absent`.
  std::size_t weight_column = absent;
  std::size_t exposure_column = absent;

  [[nodiscard]] double weight(std::size_t row) const;
  [[nodiscard]] double exposure(std::size_t row) const {
    return exposure_column == absent ? 1 : inputs->at(row, exposure_column);
  }
  [[nodiscard]] const table::Column& column(std::size_t k) const {
    return table->columns[columns[k]];
  }
  [[nodiscard]] std::string name(std::size_t k) const {
    return table->source + ", " + table->column_name(columns[k]);
  }
  /// Target `k` of a row as a number, or NaN. Texts must have `values`.
  [[nodiscard]] double number(std::size_t row, std::size_t k) const;
  /// The same as 0 or 1, where words for no and yes count too. Unset for any other cell.
  [[nodiscard]] std::optional<double> truth(std::size_t row, std::size_t k) const;
  /// A cell of the first target, as it was written.
  [[nodiscard]] std::string spell(double cell) const;
  [[nodiscard]] std::string label(std::size_t row) const {
    return spell(table->at(row, columns[0]));
  }
};

inline constexpr std::uint32_t unknown_class = std::numeric_limits<std::uint32_t>::max();

/// Those of `rows` that have at least one target. Cells that cannot be targets are refused.
[[nodiscard]] RowList rows_with_targets(const TargetColumns& targets, RowList rows);

/// Refuses a cell that is missing or negative.
[[nodiscard]] double checked_exposure(const Table& table, std::size_t row, std::size_t column);

/// Refuses targets that are not numbers.
void require_numbers(const TargetColumns& targets);

/// Reads the targets of rows as a spec has them.
class TargetReader {
 public:
  TargetReader(TargetColumns targets, const Target& target);

  /// The index of a row's class, or `unknown_class`.
  [[nodiscard]] std::uint32_t label(std::size_t row) const;
  [[nodiscard]] std::uint32_t find(std::string_view text) const {
    return static_cast<std::uint32_t>(finder_.find(text));
  }
  /// Target `k` of a row in its own units, or NaN. One of several labels must be 0 or 1.
  [[nodiscard]] double value(std::size_t row, std::size_t k) const;
  /// The labels of `rows`, or their scaled values for a unit of exposure, without weights.
  [[nodiscard]] objective::Targets encode(const RowList& rows) const;

  const TargetColumns columns;

 private:
  const Target& target_;
  LevelFinder finder_;
  NumberMap<std::uint32_t> by_cell_;  ///< For each level's code, or each class's number.
};

}  // namespace rankstream::spec
