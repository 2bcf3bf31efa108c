#pragma once

#include <cstddef>
#include <optional>

#include "model/model.h"
#include "rankstream/fit.h"

namespace rankstream::explaining {

/// The mean answer over the model's background as one input takes each of its usual values. It is
/// of the positive class, or else the first output, and for a unit of exposure. Unset for a free
/// text, or if the model has no background.
[[nodiscard]] std::optional<Effect> effect_of(const model::Model& model, std::size_t input);

}  // namespace rankstream::explaining
