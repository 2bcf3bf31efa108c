#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/request.h"

namespace rankstream::table {

struct TypedColumn {
  enum class Type { number, truth, date, text, category, list, unusable };

  std::string name = {};
  Type type = Type::number;
  std::string unusable_type = {};    ///< In words.
  CellType levels = CellType::text;  ///< What its texts stand for.

  void make_category() {
    if (type == Type::number) levels = CellType::number;
    if (type == Type::truth) levels = CellType::truth;
    type = Type::category;
  }
};

/// One column of a batch of rows.
class ColumnCells {
 public:
  ColumnCells() = default;
  ColumnCells(const ColumnCells&) = default;
  ColumnCells(ColumnCells&&) = default;
  ColumnCells& operator=(const ColumnCells&) = default;
  ColumnCells& operator=(ColumnCells&&) = default;
  virtual ~ColumnCells() = default;

  /// Writes numbers, truth values or days to every `step`-th place; NaN for a gap. Returns false if
  /// they were whole numbers of more bits than a double has.
  virtual bool numbers(Range rows, double* out, std::size_t step) const = 0;
  /// How far the clock of a timestamp's zone is ahead of UTC, in days. NaN if it has no zone.
  [[nodiscard]] virtual double utc_offset(std::size_t /*row*/) const {
    return std::numeric_limits<double>::quiet_NaN();
  }
  /// Null, or all the batch's cells, if they are floats and none is a gap.
  [[nodiscard]] virtual const float* floats() const { return nullptr; }
  /// If not 0, the cells are codes for so many texts, and `numbers` gives those codes.
  [[nodiscard]] virtual std::size_t codes() const { return 0; }
  /// Any cell but a list as a CSV file would spell it; empty for a gap. It may lie in `scratch`.
  [[nodiscard]] virtual std::string_view text(std::size_t row, std::string& scratch) const = 0;
  /// The length of a list, whose numbers are written if they fit `out` exactly. 0 for a gap.
  [[nodiscard]] virtual std::size_t list(std::size_t /*row*/, std::span<double> /*out*/) const {
    return 0;
  }
};

/// Typed columns, whose rows come in batches and can be gone through again.
class ColumnSource : Immovable {
 public:
  /// Gets a batch's number of rows and the chosen columns, and returns whether to go on.
  using Take = std::function<bool(std::size_t, std::span<const ColumnCells* const>)>;

  virtual ~ColumnSource() = default;
  /// None of the `chosen` columns is unusable.
  virtual void scan(std::span<const std::size_t> chosen, const Take& take) = 0;

  std::vector<TypedColumn> columns;
  std::size_t expected_rows = 0;
  std::size_t most_at_once = unlimited;  ///< The columns that one scan has memory for.
};

/// Fills in the columns and the cells of `table`. Texts are typed like those of a CSV file.
[[nodiscard]] Table read_columns(ColumnSource& source, const Request& request, Table table);

/// A table of numbers and texts, typed as the request asks. If it already is, nothing is copied.
[[nodiscard]] Table retyped(Table table, const Request& request);

}  // namespace rankstream::table
