#pragma once

namespace rankstream {

/// A base for what must be neither copied nor moved: guards, and objects that others point into.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

}  // namespace rankstream
