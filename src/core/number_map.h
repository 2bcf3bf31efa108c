#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <utility>

#include "core/immovable.h"

namespace rankstream {

/// A map that finds small whole numbers, as most labels are, without a search.
template <class T>
class NumberMap : Immovable {
 public:
  /// Null if it is absent.
  [[nodiscard]] const T* find(double key) const {
    if (is_small(key)) return small_[static_cast<std::size_t>(key)];
    const auto found = all_.find(key);
    return found != all_.end() ? &found->second : nullptr;
  }

  T& operator[](double key) {
    if (!is_small(key)) return all_[key];
    T*& place = small_[static_cast<std::size_t>(key)];
    if (place == nullptr) place = &all_[key];
    return *place;
  }

  [[nodiscard]] const std::map<double, T>& all() const { return all_; }

 private:
  static constexpr std::size_t smalls = 256;

  static bool is_small(double key) {
    return key >= 0 && key < smalls && key == static_cast<int>(key);
  }

  std::map<double, T> all_;
  std::array<T*, smalls> small_{};
};

}  // namespace rankstream
