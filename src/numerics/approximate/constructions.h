#pragma once

#include "numerics/approximate/specification.h"

/// The four methods. Each returns the best network that it found, met or not.
namespace rankstream::approximation {

[[nodiscard]] Candidate build_optimal(const Specification& task, const ApproximateOptions& options);
[[nodiscard]] Candidate build_uniform(const Specification& task, const ApproximateOptions& options);
[[nodiscard]] Candidate build_boxes(const Specification& task, const ApproximateOptions& options);
[[nodiscard]] Candidate build_fitted(const Specification& task, const ApproximateOptions& options);

}  // namespace rankstream::approximation
