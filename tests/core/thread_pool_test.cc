#include "core/thread_pool.h"

#include <chrono>
#include <limits>
#include <stdexcept>

#include "support/support.h"

namespace rankstream {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceWhateverTheThreadsAndParts) {
  for (const auto& [threads, parts] : {std::pair{1U, 1U}, {1U, 4U}, {4U, 2U}, {3U, 3U}, {2U, 7U}}) {
    ThreadPool pool(threads, parts);
    std::vector<int> runs(11);
    for (std::size_t round = 0; round < 1200; ++round) {
      pool.run(round % 12, [&](std::size_t task) { ++runs[task]; });
    }
    for (std::size_t task = 0; task < runs.size(); ++task) EXPECT_EQ(runs[task], 100 * (11 - task));
  }
}

TEST(ThreadPool, WakesThreadsThatWentToSleep) {
  ThreadPool pool(2);
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::atomic<int> arrived = 0;
    // Neither task can end alone, and the slow one makes the caller sleep too.
    pool.run(2, [&](std::size_t task) {
      ++arrived;
      while (arrived < 2) std::this_thread::yield();
      if (task == 1) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    });
    EXPECT_EQ(arrived, 2);
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail = [](std::size_t task) {
    if (task == 2) throw std::runtime_error("task 2");
  };
  EXPECT_THROW(pool.run(3, fail), std::runtime_error);
  std::atomic<int> runs = 0;
  pool.run(3, [&](std::size_t) { ++runs; });
  EXPECT_EQ(runs, 3);
}

TEST(ThreadPool, FlushesDenormalsInTasksOnly) {
  const volatile float smallest = std::numeric_limits<float>::min();
  std::vector<float> halves(2, 1);
  ThreadPool(2).run(2, [&](std::size_t task) { halves[task] = smallest / 2; });
  EXPECT_THAT(halves, testing::Each(0.0F));
  EXPECT_GT(smallest / 2, 0.0F);
}

}  // namespace
}  // namespace rankstream
