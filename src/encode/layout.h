#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "encode/table_coder.h"

namespace rankstream::encode {

/// Which of an encoder's codes one member sees, and in what form.
struct Encoding {
  std::size_t bins = 0;     ///< Ramps for each number that has knots.
  bool clipped = false;     ///< Numbers pass through x / sqrt(1 + (x / 3)^2).
  std::size_t rank = 0;     ///< If not 0, so many principal directions stand in for the numbers.
  double whitening = 0;     ///< Each is divided by its deviation to this power.
  bool statistics = false;  ///< Of the targets, for each level.
  bool sparse = false;      ///< The sparse columns and the words.

  bool alone = false;   ///< Nothing but those.
  bool binned = false;  ///< The bins alone, as trees see them.

  bool operator==(const Encoding&) const = default;
  [[nodiscard]] Wanted wanted() const {
    return {!binned && !alone && (rank == 0 || bins > 0), rank > 0, binned, bins > 0};
  }
};

inline constexpr float clipping_bound = 3;

/// Where an encoding's features lie. First come those that every row has: the numbers or their
/// directions, and the statistics. Then those that are looked up: ramps and indicators. Last come
/// the sparse ones.
struct Layout {
  /// A number's ramps run outwards from its median, so that a typical value sets none. With
  /// t = place * bins, ramp k of the upper ones is clamp(t - anchor - k, 0, 1) * height, and of the
  /// lower ones, which follow, clamp(anchor - k - t, 0, 1) * height.
  struct Ramps {
    std::uint32_t number;
    std::uint32_t first;  ///< Among the features that are looked up, like `gap`.
    std::uint32_t bins;
    std::uint32_t anchor;
    float height;
    std::optional<std::uint32_t> gap;
    /// Each ramp is looked up on its own. A running sum is quicker, but its rounding is not
    /// monotone.
    bool apart = false;

    /// What the ramps add to a layer where t is 0, 1, ..., `bins`, given the weights of the
    /// features that are looked up. In between it is linear.
    [[nodiscard]] FloatMatrix curve(ConstView weights) const;
    /// The reverse, for a curve less its value at the anchor.
    void follow(ConstView curve, View weights) const;
  };

  Layout(const Encoder& encoder, const Encoding& chosen);

  [[nodiscard]] std::size_t looked_up() const { return chained.size(); }
  /// Those that are not sparse.
  [[nodiscard]] std::size_t head() const { return inputs.size(); }
  [[nodiscard]] std::size_t features() const { return head() + sparse; }

  Encoding encoding;
  std::size_t numbers;
  std::size_t dense;
  std::size_t sparse;
  std::size_t most_lookups;   ///< In one row.
  std::vector<float> scales;  ///< Of the directions.
  std::vector<Ramps> ramps;
  std::vector<std::uint32_t> first_indicators;  ///< For each category.
  std::vector<std::uint8_t> chained;  ///< Whether a ramp starts where the one before ends.
  std::vector<std::size_t> inputs;    ///< What each feature of the head comes from, or `absent`.

 private:
  void add_ramps(const NumberCode& code, std::size_t number);
};

}  // namespace rankstream::encode
