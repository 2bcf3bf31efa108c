#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace date {
class time_zone;  // NOLINT(readability-identifier-naming)
}

namespace rankstream::io {

/// It remembers the span of the last answer, so each thread needs its own copy.
class TimeZone {
 public:
  /// Takes "UTC", an offset such as "+09:00", or a name in the system's tzdata.
  [[nodiscard]] static std::optional<TimeZone> find(std::string_view name);

  /// The seconds that its clocks are ahead of UTC, at so many `seconds` from 1970.
  [[nodiscard]] std::int64_t offset_at(std::int64_t seconds) const;

 private:
  const date::time_zone* rules_ = nullptr;  ///< Null if the offset is fixed.
  mutable std::int64_t offset_ = 0;
  mutable std::int64_t begin_ = 0;
  mutable std::int64_t end_ = 0;
};

}  // namespace rankstream::io
