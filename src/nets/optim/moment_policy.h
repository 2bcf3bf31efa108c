#pragma once

#include <cstddef>
#include <optional>
#include <span>

/// The policy for optimizers whose products are done elsewhere, on a matrix of any layer: which
/// rank its moments get, when its basis moves, and what error that leaves. Steps count from 1.
namespace rankstream::optim::moments {

/// Floats held for a matrix whose gradient is seen whole: a basis on its shorter side, two moments
/// in it that take half a float an entry, and the remainder's second moments by row and by column.
[[nodiscard]] std::size_t held(std::size_t rows, std::size_t columns, std::size_t rank);
/// Whether that is clearly less than Adam's two whole moments.
[[nodiscard]] bool pays(std::size_t rows, std::size_t columns, std::size_t rank);
/// The largest rank up to `most` that holds a quarter of Adam's state; 0 if it would be too low.
[[nodiscard]] std::size_t rank_cap(std::size_t rows, std::size_t columns, std::size_t most);

/// The rank at which a gradient with these leading squared singular values, and this squared norm,
/// has a remainder within `tolerance`; or as many as there are values.
[[nodiscard]] std::size_t first_rank(std::span<const double> squares, double total,
                                     double tolerance);
/// The rank after a review that found `error`.
[[nodiscard]] std::size_t next_rank(std::size_t rank, double error, double tolerance,
                                    std::size_t cap);

/// For a layer that sees only sketches: the wanted rank if its sketch would be clearly smaller than
/// its gradient, or without one the largest that holds half of Adam's state. 0 is none.
[[nodiscard]] std::size_t sketch_rank(std::size_t inputs, std::size_t outputs,
                                      std::optional<std::size_t> wanted);

/// Whether it is the turn of batch number `index` to move its bases at this step.
[[nodiscard]] bool has_turn(std::size_t step, std::size_t index);
/// That, or one of the first steps, at which all bases move if that takes no extra memory.
[[nodiscard]] bool is_refresh(std::size_t step, std::size_t index);
/// Whether ranks are reviewed after this step. All are at once, as that reads from the device.
[[nodiscard]] bool is_review(std::size_t step);

/// The remainder's norm over the gradient's, from the sums of squares inside and outside the basis.
[[nodiscard]] double error(double inside, double outside);

}  // namespace rankstream::optim::moments
