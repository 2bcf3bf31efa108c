#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "core/warnings.h"
#include "features/dataset.h"
#include "features/summary.h"

namespace rankstream::features {

/// What a network is to produce for each row of a source.
struct Targets {
  std::vector<std::uint32_t> labels = {};  ///< For classes.
  FloatMatrix values = {};                 ///< Else: scaled, or 0 and 1; NaN where masked.
  std::vector<float> weights = {};         ///< With a mean of 1; empty if all are equal.

  [[nodiscard]] Targets subset(std::span<const std::uint32_t> rows) const;
};

inline constexpr std::uint32_t unknown_class = std::numeric_limits<std::uint32_t>::max();

/// Those of `rows` that have at least one target. Cells that cannot be targets are refused.
[[nodiscard]] RowList rows_with_targets(const TargetColumns& targets, RowList rows);

inline constexpr std::size_t most_classes = 10000;

/// How often each value of the first target occurs. It stops once they are too many for classes.
[[nodiscard]] std::map<double, std::size_t> count_values(const TargetColumns& targets,
                                                         const RowList& rows);

/// The classes among `rows`: numbers in their order, then text.
[[nodiscard]] std::vector<Label> find_classes(const TargetColumns& targets, const RowList& rows,
                                              Warnings& warnings);

/// For each of `rows`, the index of its class, or `unknown_class`.
[[nodiscard]] std::vector<std::uint32_t> class_indices(const TargetColumns& targets,
                                                       const RowList& rows,
                                                       const std::vector<Label>& classes);

/// The index of the class spelled `text`, or `unknown_class`.
[[nodiscard]] std::uint32_t find_class(const std::vector<Label>& classes, std::string_view text);

/// The first target of a row that has one, as it was written.
[[nodiscard]] std::string label_at(const TargetColumns& targets, std::size_t row);

/// Refuses targets that are not numbers.
void require_numbers(const TargetColumns& targets);

/// Whether there are several targets, and each holds only 0 and 1, or words for no and yes.
[[nodiscard]] bool are_labels(const TargetColumns& targets, const RowList& rows);

/// The encoding of such targets. Any other cell is refused.
[[nodiscard]] TargetEncoding find_labels(const TargetColumns& targets, const RowList& rows);

/// Target `k` of a row as a number, or NaN. For `labels`, words count as 0 and 1, and any other
/// value is refused.
[[nodiscard]] double target_value(const TargetColumns& targets, std::size_t row, std::size_t k,
                                  bool labels);

/// The labels or scaled values of `rows`, without weights.
[[nodiscard]] Targets encode_targets(const TargetColumns& targets, const RowList& rows,
                                     const TargetEncoding& encoding);

}  // namespace rankstream::features
