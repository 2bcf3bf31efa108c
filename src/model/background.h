#pragma once

#include <cstddef>
#include <vector>

#include "encode/encoder.h"
#include "io/file_reader.h"

namespace rankstream::model {

/// Made-up rows that stand for the training rows in reasons and effects. Each column holds its own
/// quantiles, or its levels in their proportions, so no training row is stored.
struct Background {
  /// Rows x inputs, or empty. A gap is NaN, and a level is its position in the category's code,
  /// with one past the listed ones for any other.
  Matrix cells = {};

  /// Those cells, or else one row of typical ones.
  [[nodiscard]] Matrix or_typical(const spec::DataSpec& spec, const encode::Encoder& encoder) const;

  [[nodiscard]] io::Json describe() const;
  [[nodiscard]] static Background read(const io::Json& json, const spec::DataSpec& spec,
                                       const encode::Encoder& encoder, const io::FileReader& file);
};

/// The code that has the levels of a text input; null if it has only words, or is no text.
[[nodiscard]] const encode::CategoryCode* levels_of(const spec::DataSpec& spec,
                                                    const encode::Encoder& encoder,
                                                    std::size_t input);

}  // namespace rankstream::model
