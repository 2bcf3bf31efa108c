#include "io/mapping.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

namespace rankstream::io {
namespace {

// A signal handler can take no lock, so it reads a fixed array of these.
struct Mapped {
  std::atomic<void*> start = nullptr;
  std::atomic<std::size_t> size = 0;
};

std::array<Mapped, 1024> mappings;
std::mutex mappings_lock;
std::size_t mappings_in_use = 0;
struct sigaction earlier_action;

void on_bus_error(int /*number*/, siginfo_t* fault, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
  for (const Mapped& mapped : mappings) {
    void* start = mapped.start;
    if (start != nullptr && address - reinterpret_cast<std::uintptr_t>(start) < mapped.size &&
        mmap(start, mapped.size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            start)
      return;
  }
  // The fault is someone else's. It happens again on return, and goes to whoever had the signal.
  sigaction(SIGBUS, &earlier_action, nullptr);
}

}  // namespace

// The process belongs to the caller, so the handler is there only while a file is mapped.
std::shared_ptr<char> map_file(int descriptor, std::size_t size) {
  std::unique_lock lock(mappings_lock);
  auto* slot = std::ranges::find_if(mappings, [](const Mapped& m) { return m.start == nullptr; });
  errno = EMFILE;
  if (slot == mappings.end()) return nullptr;
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  slot->size = size;
  slot->start = start;
  if (mappings_in_use++ == 0) {
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_action);
  }
  lock.unlock();
  return {static_cast<char*>(start), [slot](char* mapped) {
            const std::scoped_lock held(mappings_lock);
            slot->start = nullptr;
            munmap(mapped, slot->size);
            if (--mappings_in_use == 0) sigaction(SIGBUS, &earlier_action, nullptr);
          }};
}

}  // namespace rankstream::io
