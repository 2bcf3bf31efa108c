#pragma once

#include <cmath>
#include <optional>

#include "core/text.h"

namespace rankstream {

/// Refuses an option that is set and fails `test`. Write the test so that NaN fails it.
template <class T, class Test>
void require(const std::optional<T>& value, const Message& option, const Message& wanted,
             const Test& test) {
  if (value && !test(*value)) refuse("{} is {}, but must be {}.", option, *value, wanted);
}

inline void require_positive(std::optional<double> value, const Message& option) {
  require(value, option, "above 0 and finite", [](double x) { return x > 0 && std::isfinite(x); });
}

inline void require_not_negative(std::optional<double> value, const Message& option) {
  require(value, option, "0 or more, and finite",
          [](double x) { return x >= 0 && std::isfinite(x); });
}

inline void require_count(std::optional<std::size_t> value, const Message& option,
                          std::size_t most = 1'000'000'000) {
  require(value, option, message("from 1 to {}", most),
          [&](std::size_t n) { return n > 0 && n <= most; });
}

}  // namespace rankstream
