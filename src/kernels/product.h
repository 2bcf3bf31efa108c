#pragma once

#include "core/matrix.h"
#include "rankstream/step_precision.h"

namespace rankstream::kernels {

/// The last thing done to each entry of a product, while it is still in a register.
enum class Finish {
  none,
  relu,
  gate,   ///< Zero wherever `Epilogue::factor` is not positive.
  scale,  ///< Times the entry of `Epilogue::factor`.
};

/// Turns a product p into finish(p + bias + addend_scale * addend). Both matrices are optional, and
/// either may be the output itself.
struct Epilogue {
  const float* bias = nullptr;  ///< One row, added to every row.
  ConstView addend = {};
  float addend_scale = 1;
  Finish finish = Finish::none;
  ConstView factor = {};
};

/// An epilogue that adds the product to `sum`, or overwrites it if `add` is false.
inline Epilogue onto(ConstView sum, bool add = true) { return {.addend = add ? sum : ConstView{}}; }

/// On this processor, for products that are large enough to repay the rounding.
[[nodiscard]] StepPrecision quickest_precision();

// In these functions `a` may be any floats. Every other row must be padded as a FloatMatrix pads
// it.

/// c = epilogue(a b). An entry's value does not depend on which other rows or vectors are computed
/// with it.
void multiply(ConstView a, ConstView b, View c, const Epilogue& epilogue = {},
              StepPrecision precision = StepPrecision::float32);

/// c = epilogue(a' b).
void multiply_transposed(ConstView a, ConstView b, View c, const Epilogue& epilogue = {},
                         StepPrecision precision = StepPrecision::float32);

/// sums = the sum of the rows of `b`, on top of its old value if `add` is set.
void sum_rows(ConstView b, float* sums, bool add);

/// c = a'.
void transpose(ConstView a, View c);

}  // namespace rankstream::kernels
