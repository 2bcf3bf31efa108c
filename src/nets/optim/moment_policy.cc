#include "nets/optim/moment_policy.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/matrix.h"

namespace rankstream::optim::moments {
namespace {

// Ranks that are chosen come in steps of this, which suits every matrix unit.
constexpr std::size_t grain = 4;
// The products of a step grow with the rank, and at this one they cost about what Adam's step does.
constexpr std::size_t largest_sketch_rank = 64;
constexpr std::size_t refresh_period = 5;

std::size_t adam(std::size_t rows, std::size_t columns) { return 2 * rows * columns; }

// Two moments and a second moment by row; the basis, its image, and the basis that follows from it.
// Saved states have the ranks that this gives, so it must not change.
std::size_t sketch_held(std::size_t inputs, std::size_t outputs, std::size_t rank) {
  return rank * (2 * outputs + 3 * inputs + 1) + outputs;
}

}  // namespace

std::size_t held(std::size_t rows, std::size_t columns, std::size_t rank) {
  return (rank + 1) * (rows + columns) + 2;
}

bool pays(std::size_t rows, std::size_t columns, std::size_t rank) {
  // A step has the moments in full precision, as a state in float64 always does.
  const std::size_t widened = held(rows, columns, rank) + rank * std::max(rows, columns);
  return rank > 0 && rank < std::min(rows, columns) && 10 * widened <= 9 * adam(rows, columns);
}

std::size_t rank_cap(std::size_t rows, std::size_t columns, std::size_t most) {
  std::size_t rank = std::min({most, rows, columns});
  while (rank > 0 && 4 * held(rows, columns, rank) > adam(rows, columns))
    rank = (rank - 1) / grain * grain;
  return rank;
}

std::size_t first_rank(std::span<const double> squares, double total, double tolerance) {
  std::size_t rank = 0;
  double outside = total;
  while (rank < squares.size() && outside > tolerance * tolerance * total)
    outside -= squares[rank++];
  return std::min(round_up(std::max<std::size_t>(rank, 1), grain), squares.size());
}

std::size_t next_rank(std::size_t rank, double error, double tolerance, std::size_t cap) {
  if (error <= tolerance || rank >= cap) return rank;
  return std::min(round_up(error > 2 * tolerance ? 2 * rank : rank + rank / 2 + 1, grain), cap);
}

std::size_t sketch_rank(std::size_t inputs, std::size_t outputs,
                        std::optional<std::size_t> wanted) {
  if (wanted) {
    const bool smaller =
        *wanted <= inputs / 3 && sketch_held(inputs, outputs, *wanted) < adam(inputs, outputs);
    return smaller ? *wanted : 0;
  }
  std::size_t rank = std::min(inputs / 4, largest_sketch_rank) / grain * grain;
  while (rank > 0 && 2 * sketch_held(inputs, outputs, rank) > adam(inputs, outputs)) rank -= grain;
  return rank;
}

bool has_turn(std::size_t step, std::size_t index) { return (step + index) % refresh_period == 0; }

bool is_refresh(std::size_t step, std::size_t index) {
  return step <= refresh_period || has_turn(step, index);
}

bool is_review(std::size_t step) {
  constexpr std::size_t period = 128;
  return step >= 8 && (std::has_single_bit(step) || step % period == 0);
}

double error(double inside, double outside) {
  return outside == 0 ? 0 : std::sqrt(outside / (inside + outside));
}

}  // namespace rankstream::optim::moments
