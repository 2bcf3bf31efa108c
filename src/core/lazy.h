#pragma once

#include <mutex>
#include <optional>

namespace rankstream {

/// What follows from the rest of its owner, made once by the first thread that wants it. A copy of
/// the owner may yet be changed, so it starts without.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& /*other*/) {}
  Lazy& operator=(const Lazy& other) {
    if (this != &other) value_.reset();
    return *this;
  }

  template <class Make>
  [[nodiscard]] const T& get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    return value_ ? *value_ : value_.emplace(make());
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace rankstream
