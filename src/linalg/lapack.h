#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "core/text.h"

/// What every call to BLAS and LAPACK needs.
namespace rankstream::linalg {

inline int size(std::size_t count) {
  constexpr std::size_t most = std::numeric_limits<int>::max();
  if (count > most)
    refuse("A matrix has {} rows or columns, past BLAS's {}. Use less.", count, most);
  return static_cast<int>(count);
}

/// BLAS refuses a stride of 0 even for an empty matrix.
inline int leading(std::size_t stride) { return size(std::max<std::size_t>(stride, 1)); }

inline void require_success(int status, const char* routine) {
  if (status != 0) {
    throw RunError(
        fmt::format("LAPACK's {} failed with status {}. Scale the inputs to an ordinary size.",
                    routine, status));
  }
}

}  // namespace rankstream::linalg
