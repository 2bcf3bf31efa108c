#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fit/blend.h"
#include "fit/race.h"

namespace rankstream::fitting {

/// Answers rows with the members of a fold that did not train on them, and with that fold's
/// statistics of the targets. Any number of threads may use it.
class HeldOut {
 public:
  /// Its donors are positions.
  using Change = encode::TableCoder::Shuffle;

  /// The blend's members must have been gathered.
  HeldOut(const FitData& data, const std::vector<Outcome>& outcomes, const Blend& blend);

  [[nodiscard]] FloatMatrix scores(std::size_t fold, std::span<const std::uint32_t> positions,
                                   const Change& change) const;
  /// For each input, about how much it moves the first fold's members on these of its rows.
  [[nodiscard]] std::vector<double> influence(std::span<const std::uint32_t> positions) const;
  /// A row for each of the table's. It is NaN, and its class `absent`, where no fold held it out.
  [[nodiscard]] Predictions answers(const Blender& blender, ThreadPool& pool, Pace& pace) const;

 private:
  [[nodiscard]] std::vector<float> statistics(std::size_t fold,
                                              std::span<const std::uint32_t> positions,
                                              const Change& change) const;

  const FitData& data_;
  const std::vector<Outcome>& outcomes_;
  const Blend& blend_;
  encode::Wanted wanted_{false, false, false, false};
};

}  // namespace rankstream::fitting
