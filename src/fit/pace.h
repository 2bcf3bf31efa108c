#pragma once

#include <optional>

#include "core/communicator.h"
#include "core/monitor.h"

namespace rankstream::fitting {

/// Says whether a stage of the work may go on. Without a time limit, no decision reads the clock.
class Pace {
 public:
  Pace(ProgressCallback callback, std::optional<double> time_limit)
      : monitor_(std::move(callback)), limit_(time_limit) {}

  /// Any thread may call it. The stage may last until this `share` of the time limit has passed.
  [[nodiscard]] bool report(const Progress& progress, double share) {
    return monitor_.report(progress) && !is_past(share);
  }
  /// Whether all processes may go on. Each must ask.
  [[nodiscard]] bool agree(bool own, Communicator& processes) {
    cancelled_ = processes.total(monitor_.cancelled() ? 1.0 : 0.0) > 0;
    const bool all = processes.total(own ? 0.0 : 1.0) == 0;
    cut_short_ = cut_short_ || (!all && !cancelled_);
    return all && !cancelled_;
  }

  [[nodiscard]] bool is_past(double share) const { return limit_ && seconds() > share * *limit_; }
  [[nodiscard]] double seconds() const { return watch_.seconds(); }
  /// These two are as of the last agreement.
  [[nodiscard]] bool cancelled() const { return cancelled_; }
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  Stopwatch watch_;
  Monitor monitor_;
  std::optional<double> limit_;
  bool cancelled_ = false;
  bool cut_short_ = false;
};

}  // namespace rankstream::fitting
