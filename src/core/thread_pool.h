#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/immovable.h"

namespace rankstream {

/// The cores that this process may use, going by its affinity mask and its cgroup's quota.
[[nodiscard]] std::size_t available_cores();
void require_threads(std::size_t threads);

/// The positions first, ..., first + count - 1.
struct Range {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] std::size_t end() const { return first + count; }
  [[nodiscard]] bool contains(std::size_t position) const { return position - first < count; }
};

/// Piece `part` when `total` positions are cut into `parts` even pieces.
constexpr Range share(std::size_t total, std::size_t parts, std::size_t part) {
  const std::size_t first = total * part / parts;
  return {first, total * (part + 1) / parts - first};
}

/// Threads for steps that last microseconds.
///
/// An OpenMP barrier waits for every thread, even one that has lost its core to another process,
/// and its spinning can be tuned only through the environment. Here a part that its thread has not
/// begun is taken by whoever is free. Results depend on the number of parts, never on who ran them.
class ThreadPool : Immovable {
 public:
  /// `threads` 0 means every core; `parts` 0 means one for each thread.
  explicit ThreadPool(std::size_t threads, std::size_t parts = 0);
  ~ThreadPool();

  [[nodiscard]] std::size_t parts() const { return slots_.size(); }

  /// How many parts `work` multiply-adds are worth; at least 1 and at most `limit`.
  [[nodiscard]] std::size_t parts_for(double work, std::size_t limit) const;

  /// Calls task(0), ..., task(count - 1), with denormal numbers flushed to zero, and returns when
  /// all have ended. An exception from a task is thrown again here.
  template <class Task>
  void run(std::size_t count, const Task& task) {
    const std::size_t used = std::min(count, parts());
    const auto part = [&](std::size_t first) {
      for (std::size_t i = first; i < count; i += used) task(i);
    };
    dispatch(used, &part, [](const void* context, std::size_t first) {
      (*static_cast<decltype(part)*>(context))(first);
    });
  }

 private:
  using Call = void (*)(const void*, std::size_t);
  struct alignas(64) Slot {
    std::atomic<bool> open = false;
  };

  void dispatch(std::size_t count, const void* context, Call call);
  void take_open_parts(std::size_t first);
  void serve(std::size_t own);

  std::vector<Slot> slots_;
  std::size_t threads_;
  const void* context_ = nullptr;
  Call call_ = nullptr;
  std::exception_ptr failure_;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;
  alignas(64) std::atomic<std::size_t> sleeping_helpers_ = 0;
  std::atomic<bool> caller_sleeps_ = false;
  std::atomic<bool> dismissed_ = false;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_done_;
  std::vector<std::thread> helpers_;
};

}  // namespace rankstream
