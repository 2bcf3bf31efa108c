#pragma once

#include <cstddef>
#include <span>

namespace rankstream::kernels {

/// One optimizer step. With g = gradient_scale * (the sum of the partial gradients) + l2 * w:
///   no moments     w -= rate * g
///   first alone    m = first_decay * m + g;  w -= rate * m, or for Nesterov's rule
///                  w -= rate * (first_decay * m + g)
///   both           Adam's running means m and v;  w -= rate * m / (root_scale * sqrt(v) + epsilon)
/// Each weight but the biases also loses the share `decay` of its old value.
struct Update {
  float gradient_scale = 1;
  float l2 = 0;
  float rate = 0;
  float first_decay = 0;
  float second_decay = 0;
  float root_scale = 1;
  float epsilon = 1e-8F;
  bool nesterov = false;
  bool spare_biases = false;  ///< From the L2 term.
  float decay = 0;
};

/// Arrays of one layout. A moment that the optimizer does not keep is null.
struct UpdateArrays {
  float* weights = nullptr;
  float* first = nullptr;
  float* second = nullptr;
  std::span<const float* const> gradients = {};
  std::size_t biases = 0;  ///< The positions before this one hold them.
};

/// A factor on the rate for each run of `stride` positions, if it is set.
struct RowRates {
  const float* factors = nullptr;
  std::size_t stride = 0;
};

/// Updates positions `begin` to `end`, both multiples of `vector_floats`, in one pass over memory.
void update(const Update& rule, const UpdateArrays& arrays, std::size_t begin, std::size_t end,
            RowRates rates = {});

}  // namespace rankstream::kernels
