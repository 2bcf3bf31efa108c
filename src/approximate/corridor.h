#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/polyline.h"

namespace rankstream::approximation {

/// At x, the path must pass between the two heights.
struct Gate {
  double x = 0;
  double low = 0;
  double high = 0;
};

/// The path with the fewest pieces through the polygon whose sides join the gates, by the method of
/// Imai and Iri. There are two gates or more, in strictly ascending order, and each is open.
/// Nothing is returned if more than `most` pieces are needed.
[[nodiscard]] std::optional<model::Polyline> fewest_pieces(const std::vector<Gate>& gates,
                                                           std::size_t most);

/// A unit for each piece, or none for a single line, with weights that `precision` can hold.
[[nodiscard]] std::vector<Layer> relu_layers(const model::Polyline& line, Precision precision);

}  // namespace rankstream::approximation
