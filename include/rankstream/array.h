#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

namespace rankstream {

/// A row-major array that belongs to the caller. The library neither copies nor changes it, so it
/// must outlive whatever is made from the view.
struct ArrayView {
  using Pointer = std::variant<const std::uint8_t*, const float*, const double*>;

  Pointer data = {};
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = columns;  ///< Elements from the start of one row to the start of the next.
};

}  // namespace rankstream
