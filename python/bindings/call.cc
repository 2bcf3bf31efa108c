#include "call.h"

#include <limits>
#include <utility>

namespace rankstream::python {
namespace {

// Taking the GIL from a busy thread costs 5 ms.
constexpr std::chrono::milliseconds between_looks{100};
constexpr std::chrono::milliseconds time_to_stop{300};

bool is_main_thread() {
  const nb::module_ threading = nb::module_::import_("threading");
  return threading.attr("current_thread")().is(threading.attr("main_thread")());
}

}  // namespace

Call::Call(nb::object progress) : progress_(std::move(progress)) {}

void Call::look_for_signals() {
  if (!main_thread_ || pending_ || Clock::now() - looked_ < between_looks) return;
  const Locked locked;
  main_thread_ = is_main_thread();
  if (PyErr_CheckSignals() != 0) pending_ = std::make_exception_ptr(nb::python_error());
  looked_ = Clock::now();
}

void Call::enforce() {
  look_for_signals();
  if (pending_ && Clock::now() - looked_ > time_to_stop) throw CancelledError("Interrupted.");
}

void Call::remember(const Progress& progress) {
  if (!progress.error || reports_++ % stride_ != 0) return;
  history_.push_back({static_cast<double>(progress.done), *progress.error,
                      progress.rank ? static_cast<double>(*progress.rank)
                                    : std::numeric_limits<double>::quiet_NaN()});
  constexpr std::size_t most = 2048;
  if (history_.size() < most) return;
  for (std::size_t i = 0; i < most / 2; ++i) history_[i] = history_[2 * i];
  history_.resize(most / 2);
  stride_ *= 2;
}

bool Call::report(const Progress& progress) {
  remember(progress);
  look_for_signals();
  if (pending_ || progress_.is_none()) return !pending_;
  const Locked locked;
  try {
    return nb::cast<bool>(call_back(progress_, progress.stage, progress.done, progress.total,
                                    progress.rank, progress.error));
  } catch (const nb::python_error&) {
    pending_ = std::current_exception();
    looked_ = Clock::now();
    return false;
  }
}

nb::object Call::history() const {
  Matrix rows{history_.size(), 3};
  for (std::size_t i = 0; i < rows.rows; ++i) std::ranges::copy(history_[i], &rows(i, 0));
  return to_array(std::move(rows));
}

Shared share_object(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* kept) {
            if (Py_IsInitialized() == 0) return;
            const Locked locked;
            delete kept;
          }};
}

}  // namespace rankstream::python
