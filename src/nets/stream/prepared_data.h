#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nets/backprop/pass.h"

namespace rankstream::stream {

/// A basis, and rows in its coordinates.
struct Projection {
  FloatMatrix basis;
  FloatMatrix rows;
};

/// This process's scaled rows with their targets, and perhaps their projection. Nothing in it ever
/// changes, so copies are cheap and any number of trainers may use it from any thread.
struct PreparedData {
  const encode::RowSource* rows = nullptr;
  const objective::Targets* targets = nullptr;
  std::size_t first_row = 0;  ///< The place of this process's rows among all.
  std::size_t total_rows = rows->rows();
  std::shared_ptr<const void> owner = {};  ///< Keeps `rows` and `targets` alive, if it is set.
  std::shared_ptr<const Projection> projection = {};
  /// For a subset: where its rows are in the whole, which `projection` still covers.
  std::span<const std::uint32_t> selection = {};
  const encode::RowSource* whole = rows;

  [[nodiscard]] backprop::Examples examples() const { return {rows, targets}; }
  /// The listed rows, for a process that trains alone. Only their targets are copied.
  [[nodiscard]] PreparedData subset(std::span<const std::uint32_t> listed) const;
  /// Those of `listed`, which count over all processes, that are this one's. Batches and samples
  /// are drawn from all the rows, so they are the same however many processes there are.
  [[nodiscard]] std::vector<std::uint32_t> own_among(std::span<const std::uint32_t> listed) const;
};

}  // namespace rankstream::stream
