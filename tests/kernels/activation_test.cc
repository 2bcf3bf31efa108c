#include "kernels/activation.h"

#include <cmath>
#include <limits>

#include "support/oracle.h"

namespace rankstream::kernels {
namespace {

using Activate = test::EachTarget;

// Dense near zero, then out to the largest floats.
FloatMatrix sweep() {
  std::vector<float> points{0};
  for (int i = -3000; i <= 3000; ++i) points.push_back(static_cast<float>(i) / 211);
  for (int i = -300; i <= 308; ++i) {
    const auto size = static_cast<float>(std::pow(10.0, i / 8.0));
    points.insert(points.end(), {size, -size});
  }
  return FloatMatrix(ConstView{points.data(), 1, points.size(), points.size()});
}

TEST_P(Activate, MeetsItsStatedErrorOverAllFloats) {
  const FloatMatrix x = sweep();
  for (const Activation activation : {Activation::relu, Activation::tanh, Activation::sigmoid,
                                      Activation::gelu, Activation::exp, Activation::threshold}) {
    FloatMatrix y = x;
    activate(activation, y);
    for (std::size_t j = 0; j < x.columns(); ++j) {
      const double truth = test::oracle::activate(activation, x(0, j));
      if (truth > std::numeric_limits<float>::max()) {
        ASSERT_TRUE(std::isinf(y(0, j))) << x(0, j);
      } else {
        ASSERT_NEAR(y(0, j), truth, 1e-6 * std::max(1.0, std::abs(truth)))
            << static_cast<int>(activation) << " at " << x(0, j);
      }
    }
  }
}

TEST_P(Activate, GivesTheSlopesOfDifferenceQuotients) {
  const FloatMatrix x = sweep();
  for (const Activation activation : {Activation::tanh, Activation::sigmoid, Activation::gelu}) {
    FloatMatrix y = x;
    FloatMatrix slopes = x;
    activate(activation, y, slopes);
    for (std::size_t j = 0; j < x.columns(); ++j) {
      const double step = 1e-5 * std::max(1.0F, std::abs(x(0, j)));
      const double rise = test::oracle::activate(activation, x(0, j) + step) -
                          test::oracle::activate(activation, x(0, j) - step);
      ASSERT_NEAR(slopes(0, j), rise / (2 * step), 2e-6) << x(0, j);
    }
  }
}

TEST_P(Activate, KeepsNan) {
  for (int code = 0; code <= static_cast<int>(Activation::threshold); ++code) {
    FloatMatrix y(1, 3);
    y(0, 1) = std::numeric_limits<float>::quiet_NaN();
    activate(static_cast<Activation>(code), y);
    EXPECT_TRUE(std::isnan(y(0, 1))) << code;
  }
}

RANKSTREAM_ON_EACH_TARGET(Activate);

}  // namespace
}  // namespace rankstream::kernels
