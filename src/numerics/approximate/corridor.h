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

/// The piece that gets furthest from where the one before it ended, by three places along it.
struct Reach {
  double rests = 0;      ///< On one side.
  double touches = 0;    ///< The other side.
  double leaves = 0;     ///< Through the first side again.
  bool ceiling = false;  ///< Whether that is the side that it touches.
};

/// One for each piece of that path but the last. Unless the gates are `joined`, a path is free
/// between them, and a piece leaves at the first gate that it misses.
[[nodiscard]] std::vector<Reach> longest_reaches(const std::vector<Gate>& gates, bool joined);

/// A unit for each piece, or none for a single line, with weights that `precision` can hold.
[[nodiscard]] std::vector<Layer> relu_layers(const model::Polyline& line, Precision precision);

}  // namespace rankstream::approximation
