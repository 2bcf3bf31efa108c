#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

#include "core/immovable.h"

/// When Python exits, it ends a daemon thread that wants the GIL by unwinding its stack, which
/// would abort the process from any destructor on the way. Here such a thread sleeps until the
/// exit.
namespace rankstream::python {

[[noreturn]] inline void park() {
  for (;;) pause();
}

template <class Step>
auto or_park(const Step& step) {
  try {
    return step();
  } catch (const abi::__forced_unwind&) {
    park();
  }
}

class Locked : Immovable {
 public:
  Locked() {
    if (Py_IsInitialized() == 0 && gettid() != getpid()) park();
    state_ = or_park(PyGILState_Ensure);
  }
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class Unlocked : Immovable {
 public:
  ~Unlocked() {
    or_park([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls a user's function, which may itself give up the GIL.
template <class... Arguments>
nanobind::object call_back(const nanobind::object& function, Arguments&&... arguments) {
  const nanobind::tuple packed = nanobind::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* result = or_park([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

}  // namespace rankstream::python
