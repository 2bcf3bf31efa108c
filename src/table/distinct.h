#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <set>
#include <string_view>

namespace rankstream::table {

/// Counts distinct texts in a fixed space: exactly up to 1,023, and else to about 3%. The more
/// there are, the closer together their smallest hashes lie.
class DistinctCount {
 public:
  void add(std::string_view text) {
    const std::size_t hash = std::hash<std::string_view>()(text);
    if (smallest_.size() == kept && hash >= *smallest_.rbegin()) return;
    smallest_.insert(hash);
    if (smallest_.size() > kept) smallest_.erase(*smallest_.rbegin());
  }

  [[nodiscard]] std::size_t value() const {
    if (smallest_.size() < kept) return smallest_.size();
    const double share = std::ldexp(static_cast<double>(*smallest_.rbegin()),
                                    -std::numeric_limits<std::size_t>::digits);
    return static_cast<std::size_t>((kept - 1) / share);
  }

 private:
  static constexpr std::size_t kept = 1024;
  std::set<std::size_t> smallest_;
};

}  // namespace rankstream::table
