#include "linalg/parallel.h"

#include <memory>
#include <utility>

#include "core/require.h"

namespace rankstream::linalg {
namespace {

thread_local Team* current_team = nullptr;

std::size_t checked_threads(std::size_t threads) { return threads; }

}  // namespace

Threads::Threads(std::size_t threads)
    : team_(checked_threads(threads)), outer_(std::exchange(current_team, &team_)) {}

Threads::~Threads() { current_team = outer_; }

std::size_t parts_for(double work, std::size_t limit) {
  return current_team != nullptr ? current_team->parts_for(work, limit) : 1;
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (current_team == nullptr || count == 1) {
    for (std::size_t i = 0; i < count; ++i) task(i);
    return;
  }
  const auto restore = [](Team* team) { current_team = team; };
  const std::unique_ptr<Team, decltype(restore)> team(std::exchange(current_team, nullptr));
  team->run(count, task);
}

void in_ranges(std::size_t count, double work, const std::function<void(Range)>& task) {
  const std::size_t parts = parts_for(work, count);
  in_parallel(parts, [&](std::size_t part) { task(share(count, parts, part)); });
}

}  // namespace rankstream::linalg
