// Among functions whose slope is at most k, the nearest to a step is a ramp across the jump. Its L1
// error is 1/4k, which falls with the budget but never reaches 0.
#include <rankstream/rankstream.h>

#include <iostream>

#include "chapter.h"

void spend_slope_budget() {
  using namespace rankstream;
  std::cout << "budget,lipschitz,least_error,most_error\n";
  for (const double k : {1, 4, 16, 64, 256}) {
    const Network ramp({{1, 2, {k, k}, {0.5, -0.5}, Activation::relu}, {2, 1, {1, -1}, {0}}},
                       Precision::float64);
    const auto report = verify(ramp, "step(x)", {{"x", -1, 1}}, {.norm = Norm::l1});
    std::cout << k << ',' << report.lipschitz.value_or(0) << ',' << report.lower_bound << ','
              << report.error << '\n';
  }
}
