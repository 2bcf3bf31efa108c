#pragma once

#include <memory>

namespace rankstream {

/// A value that its copies share, and that takes no room while it is the default.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(const T& value) : value_(value == plain ? nullptr : std::make_shared<const T>(value)) {}

  const T& operator*() const { return value_ ? *value_ : plain; }
  const T* operator->() const { return &**this; }

  /// Changes one member, for this copy alone.
  template <class Member>
  void set(Member T::*member, const Member& to) {
    T changed = **this;
    changed.*member = to;
    *this = changed;
  }

 private:
  static inline const T plain{};
  std::shared_ptr<const T> value_;
};

}  // namespace rankstream
