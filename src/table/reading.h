#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/shared.h"
#include "rankstream/dialect.h"

namespace rankstream::table {

enum class Kind { number, date, text };

/// What the cells were in their source, which a label is again in an answer.
enum class CellType { text, number, truth };

/// A time zone, as training met it.
struct Zone {
  /// From which clock time on each offset from UTC held, both in days. Empty for no zone.
  std::vector<std::pair<double, double>> offsets = {};

  /// Past the last change the offsets repeat from year to year.
  [[nodiscard]] double offset_at(double clock) const;
  bool operator==(const Zone&) const = default;
};

/// How the cells of one column are spelled. Training settles it, and new rows are read by it.
struct Reading {
  std::optional<char> decimal = {};
  bool grouped = false;  ///< The other mark stands between thousands.
  std::optional<DateOrder> date_order = {};
  bool compact = false;  ///< Dates are numbers such as 20210131.
  /// With a zone, dates are instants, and one that names no zone is in this one. Without, they are
  /// clock times, whatever zone they name.
  Zone zone = {};
  std::string unit = {};
  bool literal = false;       ///< Texts such as NA are levels, and not gaps.
  bool null_is_none = false;  ///< For migrated models: a typed null is the level None.
  /// The least and the greatest size of its numbers; 0 if unknown. They tell 1,234 from 1.234.
  std::array<double, 2> sizes = {};
  /// In a migrated model, the marks and the order that a file shows overrule these.
  bool binding = true;

  bool operator==(const Reading&) const = default;
};

/// Wide tables have few distinct readings, so columns share them.
using SharedReading = Shared<Reading>;

}  // namespace rankstream::table
