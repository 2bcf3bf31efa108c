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

/// Makes room for `count` values, on huge pages if they are many.
template <class T>
void reserve_huge(std::vector<T>& values, std::size_t count) {
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
}

/// `count` zeros or other defaults, likewise.
template <class T = double>
std::vector<T> huge_vector(std::size_t count) {
  std::vector<T> values;
  reserve_huge(values, count);
  values.resize(count);
  return values;
}

}  // namespace rankstream
