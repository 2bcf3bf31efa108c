// Decision trees are universal too. Their leaves are constants, so they need about 1/tolerance of
// them, where a ReLU network needs about its square root.
#include <rankstream/rankstream.h>

#include <cmath>
#include <iostream>

#include "chapter.h"

namespace {

// tanh rises, so a leaf can run until it has risen by twice the tolerance, and no tree has fewer.
int leaves_for_tanh(double low, double high, double tolerance) {
  const double top = std::tanh(low) + 2 * tolerance;
  return top >= std::tanh(high) ? 1 : 1 + leaves_for_tanh(std::atanh(top), high, tolerance);
}

}  // namespace

void compare_with_tree() {
  std::cout << "tolerance,leaves,units\n";
  for (const double tolerance : {0.1, 0.01, 0.001}) {
    const auto report = rankstream::approximate("tanh(x)", {{"x", -3, 3}}, {.claim = {tolerance}});
    std::cout << tolerance << ',' << leaves_for_tanh(-3, 3, tolerance) << ',' << report.units
              << '\n';
  }
}
