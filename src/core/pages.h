#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace rankstream {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Asks for huge pages wherever they fit in this memory. They take far fewer faults to fill, and
/// rows picked at random then rarely miss the TLB.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr) {
    madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

/// `count` zeros, on huge pages if they are many.
inline std::vector<double> huge_vector(std::size_t count) {
  std::vector<double> values;
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(double));
  values.resize(count);
  return values;
}

}  // namespace rankstream
