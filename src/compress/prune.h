#pragma once

#include <cstddef>

#include "compress/survey.h"

namespace rankstream::compressing {

/// Frees about so many bytes, or all that it can, where that raises the loss least: knots, levels,
/// words, columns and units all compete. A weight takes `width` bytes.
[[nodiscard]] Student prune(const Student& student, const Survey& survey, std::size_t freed,
                            std::size_t width);

}  // namespace rankstream::compressing
