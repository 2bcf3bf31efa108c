#include "core/thread_pool.h"

#include <sched.h>

#include <chrono>
#include <cmath>
#include <utility>

#include "core/cgroup.h"
#include "core/interrupt.h"
#include "core/processor.h"
#include "core/text.h"
#include "rankstream/error.h"

namespace rankstream {
namespace {

using std::chrono::microseconds;

// Polls `ready`, calling `rest` in between, for up to `patience`. The clock decides only how a
// thread waits, never what it computes.
template <class Ready, class Rest>
bool poll(microseconds patience, const Ready& ready, const Rest& rest) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    rest();
    if (ready()) return true;
  }
  return false;
}

}  // namespace

std::size_t available_cores() {
  static const std::size_t all = std::thread::hardware_concurrency();
  std::size_t cores = all;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  static const std::size_t quota = cgroup_cores();
  cores = std::min(cores, quota);
#endif
  return std::max<std::size_t>(cores, 1);
}

void require_threads(std::size_t threads) {
  constexpr std::size_t most = 1024;
  if (threads > most)
    refuse("`threads` is {}, but must be at most {}. Leave it out to use every core.", threads,
           most);
}

ThreadPool::ThreadPool(std::size_t threads, std::size_t parts) {
  require_threads(threads);
  if (threads == 0) threads = available_cores();
  slots_ = std::vector<Slot>(parts == 0 ? threads : parts);
  threads_ = std::min(threads, slots_.size());
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    dismissed_ = true;
  }
  work_posted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

std::size_t ThreadPool::parts_for(double work, std::size_t limit) const {
  constexpr double smallest_part = 6e5;  // Less than this is over before the caches have synced.
  const auto most = static_cast<double>(std::max<std::size_t>(std::min(parts(), limit), 1));
  return static_cast<std::size_t>(std::clamp(work / smallest_part, 1.0, most));
}

void ThreadPool::take_open_parts(std::size_t first) {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const std::size_t part = (first + i) % slots_.size();
    std::atomic<bool>& open = slots_[part].open;
    if (!open.load(std::memory_order_relaxed) || !open.exchange(false)) continue;
    try {
      call_(context_, part);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    if (--unfinished_ == 0 && caller_sleeps_) {
      const std::scoped_lock lock(mutex_);
      work_done_.notify_one();
    }
  }
}

void ThreadPool::serve(std::size_t own) {
  const FlushDenormals flush;
  const Interrupt give_up([&] {
    if (failed_) throw CancelledError("Another part has failed.");
  });
  const auto wanted = [&] { return slots_[own].open || dismissed_; };
  while (!dismissed_) {
    // Yielding hands a shared core over between parts, when nobody has to wait for this thread.
    if (!poll(microseconds(4), wanted, relax) &&
        !poll(microseconds(500), wanted, std::this_thread::yield)) {
      std::unique_lock lock(mutex_);
      ++sleeping_helpers_;
      work_posted_.wait(lock, wanted);
      --sleeping_helpers_;
    }
    take_open_parts(own);
  }
}

void ThreadPool::dispatch(std::size_t count, const void* context, Call call) {
  Interrupt::poll();
  const FlushDenormals flush;
  if (count <= 1) {
    if (count == 1) call(context, 0);
    return;
  }
  // Helpers start with the first work for them, as that takes longer than answering a row does.
  while (helpers_.size() + 1 < threads_)
    helpers_.emplace_back([this, own = helpers_.size() + 1] { serve(own); });
  context_ = context;
  call_ = call;
  unfinished_ = count;
  for (std::size_t part = 0; part < count; ++part) slots_[part].open = true;
  if (sleeping_helpers_ > 0) {
    const std::scoped_lock lock(mutex_);
    work_posted_.notify_all();
  }
  take_open_parts(0);

  const auto done = [&] { return unfinished_ == 0; };
  if (!poll(microseconds(100), done, relax)) {
    std::unique_lock lock(mutex_);
    caller_sleeps_ = true;
    work_done_.wait(lock, done);
    caller_sleeps_ = false;
  }
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace rankstream
