#pragma once

#include <string>
#include <string_view>

namespace rankstream {

/// What a regression minimises. Poisson, gamma and Tweedie models answer with a mean above 0.
enum class LossKind { squared, absolute, poisson, gamma, tweedie, quantile };

struct Loss {
  LossKind kind = LossKind::squared;
  /// Tweedie's power, between 1 and 2, or the quantile, between 0 and 1. The others have none.
  double parameter = 0;

  /// From a name such as "poisson", "tweedie", "tweedie:1.7" or "quantile:0.9".
  [[nodiscard]] static Loss named(std::string_view name);
  [[nodiscard]] std::string name() const;
};

}  // namespace rankstream
