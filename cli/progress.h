#pragma once

#include <chrono>
#include <string>

#include "rankstream/train.h"

namespace rankstream::cli {

/// While it lives, Ctrl-C, SIGTERM and SIGHUP only raise a flag, so that work can be saved. A
/// second one ends the process.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  [[nodiscard]] static bool is_requested();
};

/// One line on standard error, if that is a terminal. It is erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(const TrainProgress& progress);
  void show(const Progress& progress);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_due();
  void draw(std::string line);

  std::string label_;
  bool on_terminal_;
  bool visible_ = false;
  std::size_t first_step_ = 0;
  Clock::time_point began_;
  Clock::time_point due_;
};

/// Shows the progress of a computation, and cancels it on Ctrl-C.
class Watch {
 public:
  [[nodiscard]] ProgressCallback callback() {
    return [this](const Progress& progress) {
      bar_.show(progress);
      return !Interruption::is_requested();
    };
  }

 private:
  Interruption interruption_;
  ProgressBar bar_{""};
};

}  // namespace rankstream::cli
