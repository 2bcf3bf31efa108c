#pragma once

#include <functional>
#include <utility>

#include "core/immovable.h"

namespace rankstream {

/// A way out of loops that report no progress. While it lives, they call `check` on this thread
/// every few milliseconds or more often, and it may throw to abandon the work.
class Interrupt : Immovable {
 public:
  explicit Interrupt(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(current(), this)) {}
  ~Interrupt() { current() = outer_; }

  static void poll() {
    if (current() != nullptr) current()->check_();
  }

 private:
  static const Interrupt*& current() {
    thread_local const Interrupt* innermost = nullptr;
    return innermost;
  }

  std::function<void()> check_;
  const Interrupt* outer_;
};

}  // namespace rankstream
