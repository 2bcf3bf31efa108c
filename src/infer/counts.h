#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace rankstream::infer {

/// Whether a few whole numbers, each with its rows, say how often something happened. They then
/// start at 0 and thin out as a Poisson or negative binomial distribution does, where classes stop
/// short. The column's name tips a near case.
[[nodiscard]] bool are_counts(const std::map<double, std::size_t>& values, const std::string& name);

}  // namespace rankstream::infer
