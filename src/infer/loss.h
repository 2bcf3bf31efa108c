#pragma once

#include <optional>

#include "core/warnings.h"
#include "spec/targets.h"

namespace rankstream::infer {

/// Settles a regression's loss, and the limits of its answers. Without a `given` loss, a target
/// that has an exposure, or is never negative and leans far to the right, gets Poisson's: it
/// answers with a positive mean, whatever the distribution, and keeps the total. A target that the
/// loss does not admit is refused. The target must have been standardised, and is scaled anew if
/// its link is exp.
void settle_loss(const spec::TargetColumns& columns, const RowList& rows,
                 const std::optional<Loss>& given, spec::Target& target);

}  // namespace rankstream::infer
