#pragma once

#include <cstddef>
#include <functional>

#include "core/immovable.h"
#include "core/thread_pool.h"
#include "linalg/blas_threads.h"

namespace rankstream::linalg {

/// While it lives, the products and loops of this thread are shared among `threads` threads (0 for
/// every core). An operator is a plain function of a matrix, so it has no other way to find them.
class Threads : Immovable {
 public:
  explicit Threads(std::size_t threads);
  ~Threads();

 private:
  OneBlasThread blas_;
  ThreadPool pool_;
  ThreadPool* outer_;
};

/// How many parts `work` multiply-adds are worth here: from 1 to `limit`.
[[nodiscard]] std::size_t parts_for(double work, std::size_t limit);

/// Calls task(0), ..., task(count - 1) on the threads. Within a task, everything is serial.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

/// Cuts `count` positions, which take `work` multiply-adds in all, into a range for each thread.
void in_ranges(std::size_t count, double work, const std::function<void(Range)>& task);

}  // namespace rankstream::linalg
