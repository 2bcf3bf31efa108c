#include "linalg/parallel.h"

#include <memory>
#include <utility>

namespace rankstream::linalg {
namespace {

thread_local ThreadPool* current_pool = nullptr;

}  // namespace

Threads::Threads(std::size_t threads)
    : pool_(threads), outer_(std::exchange(current_pool, &pool_)) {}

Threads::~Threads() { current_pool = outer_; }

std::size_t parts_for(double work, std::size_t limit) {
  return current_pool != nullptr ? current_pool->parts_for(work, limit) : 1;
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (current_pool == nullptr || count == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  const auto restore = [](ThreadPool* pool) { current_pool = pool; };
  const std::unique_ptr<ThreadPool, decltype(restore)> pool(std::exchange(current_pool, nullptr));
  pool->run(count, task);
}

void in_ranges(std::size_t count, double work, const std::function<void(Range)>& task) {
  const std::size_t parts = parts_for(work, count);
  in_parallel(parts, [&](std::size_t part) { task(share(count, parts, part)); });
}

}  // namespace rankstream::linalg
