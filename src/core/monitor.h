#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "rankstream/error.h"
#include "rankstream/result.h"

namespace rankstream {

/// Passes progress to the caller's callback, and remembers a request to cancel. Any thread may
/// report, but the callback hears only the thread that made the monitor.
class Monitor {
 public:
  explicit Monitor(ProgressCallback callback = {}) : callback_(std::move(callback)) {}

  /// Returns whether to go on.
  bool report(const Progress& progress) {
    if (callback_ && !cancelled_ && std::this_thread::get_id() == owner_) {
      cancelled_ = !callback_(progress);
    }
    return !cancelled_;
  }

  /// For work that has nothing to show until it ends.
  void require(const Progress& progress) {
    if (!report(progress)) throw CancelledError("Cancelled before there was a result.");
  }

  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  ProgressCallback callback_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> cancelled_ = false;
};

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace rankstream
