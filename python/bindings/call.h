#pragma once

#include <array>
#include <chrono>
#include <exception>
#include <memory>
#include <vector>

#include "arrays.h"
#include "core/interrupt.h"
#include "gil.h"
#include "rankstream/error.h"
#include "rankstream/result.h"

namespace rankstream::python {

/// One call into the library, without the GIL. Ctrl-C, or an exception from the progress callback,
/// first asks the work to stop, so that it can save a checkpoint, and soon after unwinds it.
class Call {
 public:
  /// `progress` is None, or takes the fields of a Progress and returns whether to go on.
  explicit Call(nb::object progress = nb::none());
  /// Also points the library's `callback` at `report`.
  Call(nb::object progress, ProgressCallback& callback) : Call(std::move(progress)) {
    callback = std::bind_front(&Call::report, this);
  }

  template <class Work>
  auto run(const Work& work) {
    const Interrupt interrupt([this] { enforce(); });
    try {
      auto result = [&] {
        const Unlocked unlocked;
        return work();
      }();
      if (!pending_) return result;
    } catch (...) {
      if (!pending_) throw;
    }
    std::rethrow_exception(pending_);
  }

  /// Returns whether to go on.
  bool report(const Progress& progress);

  /// An even selection of the reports that had an error: a row of done, error and rank for each.
  [[nodiscard]] nb::object history() const;

 private:
  using Clock = std::chrono::steady_clock;

  void look_for_signals();
  void enforce();
  void remember(const Progress& progress);

  nb::object progress_;
  bool main_thread_ = true;  // Until the first look shows otherwise.
  Clock::time_point looked_ = Clock::now();
  std::exception_ptr pending_;
  std::vector<std::array<double, 3>> history_;
  std::size_t reports_ = 0;
  std::size_t stride_ = 1;
};

/// A Python object that C++ may copy and destroy without the GIL.
using Shared = std::shared_ptr<const nb::object>;
[[nodiscard]] Shared share_object(nb::object object);

}  // namespace rankstream::python
