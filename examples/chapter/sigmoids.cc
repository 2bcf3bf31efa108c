// Sums of exponentials are dense among continuous functions, and sigmoids can imitate one
// exponential on an interval. So sigmoids are dense too. This follows that proof step by step.
#include <rankstream/rankstream.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "chapter.h"

void replace_exponentials() {
  using namespace rankstream;
  constexpr double tolerance = 0.02;
  const char* formula = "x*exp(-x^2-y^2)";
  const std::vector<Variable> domain{{"x", 0.5, 2}, {"y", 0.5, 2}};
  const auto first =
      approximate(formula, domain, {.claim = {tolerance / 2}, .activation = Activation::exp});
  const Layer& units = first.network.layers()[0];
  const Layer& sum = first.network.layers()[1];

  Layer hidden{.inputs = 2, .activation = Activation::sigmoid};
  Layer output{.outputs = 1, .bias = sum.bias};
  for (std::size_t i = 0; i < units.outputs; ++i) {
    // The other half of the tolerance is shared among the units, each on the range of its own sum.
    const double* weight = &units.weight[2 * i];
    const double middle = units.bias[i] + 1.25 * (weight[0] + weight[1]);
    const double reach = 0.75 * (std::abs(weight[0]) + std::abs(weight[1]));
    const double share =
        tolerance / 2 / static_cast<double>(units.outputs) / std::abs(sum.weight[i]);
    // Below this a straight line cannot serve, so the imitation has a layer of sigmoids.
    const double curved = std::exp(middle) * (std::cosh(reach) - 1) / 4;
    const Network imitation =
        approximate("exp(z)", {{"z", middle - reach, middle + reach}},
                    {.claim = {std::min(share, curved)}, .activation = Activation::sigmoid})
            .network;
    const Layer& inner = imitation.layers().at(0);
    const Layer& outer = imitation.layers().at(1);
    for (std::size_t j = 0; j < inner.outputs; ++j) {
      hidden.weight.insert(hidden.weight.end(),
                           {inner.weight[j] * weight[0], inner.weight[j] * weight[1]});
      hidden.bias.push_back(inner.weight[j] * units.bias[i] + inner.bias[j]);
      output.weight.push_back(sum.weight[i] * outer.weight[j]);
    }
    output.bias[0] += sum.weight[i] * outer.bias[0];
  }
  output.inputs = hidden.outputs = hidden.bias.size();
  const auto second =
      verify(Network({hidden, output}, Precision::float64), formula, domain, {tolerance});
  std::cout << "activation,units,proved_error\nexp," << first.units << ',' << first.error
            << "\nsigmoid," << second.units << ',' << second.error << '\n';
}
