#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/matrix.h"
#include "train/job.h"
#include "train/remainder_check.h"

/// The policy of the mini-batch scheme: where the basis starts, when it is checked, how it grows,
/// and when dense steps are the better choice.
namespace rankstream::training::growth {

/// The first basis, or the reason for training densely.
struct Start {
  FloatMatrix basis = {};
  std::string reason = {};
};

[[nodiscard]] Start start(const Job& job);
/// The rank that it will try, or 0.
[[nodiscard]] std::size_t planned_rank(const Job& job);

/// Rows for a check during training.
[[nodiscard]] std::size_t check_rows(const Job& job);

/// The step after which the next check falls, given what happened at `step`.
[[nodiscard]] std::size_t next_check(const Job& job, std::size_t step, bool grew);

/// The rank that `finding` calls for at `step`: `rank` if that will do, nothing if dense is better.
[[nodiscard]] std::optional<std::size_t> next_rank(const Job& job, const Finding& finding,
                                                   std::size_t rank, std::size_t step);

/// `basis` with up to `count` more directions, those in which the remainder is strongest.
[[nodiscard]] FloatMatrix widen(const Job& job, ConstView basis, const Finding& finding,
                                std::size_t count);

}  // namespace rankstream::training::growth
