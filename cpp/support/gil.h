// Releasing and taking the GIL, safely for daemon threads. Before Python 3.14, one that wants the
// GIL while the interpreter exits is ended by unwinding its stack, which C++ frames turn into an
// abort. With these it sleeps until the process ends instead, as it does since 3.14.
#pragma once

#include "support/python.h"

#include <unistd.h>

namespace cujit {

/// `call` uses Python's C API alone, so the only thing that can unwind it is the thread's end.
template <typename Call>
auto sleepIfExiting(Call call) noexcept {
  try {
    return call();
  } catch (...) {
    for (;;)
      pause();
  }
}

class ReleasedGil {
public:
  ReleasedGil() : state(PyEval_SaveThread()) {}
  ~ReleasedGil() {
    sleepIfExiting([this] { PyEval_RestoreThread(state); });
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

private:
  PyThreadState* state;
};

/// For any thread, whether or not it has the GIL already.
class HeldGil {
public:
  HeldGil() : state(sleepIfExiting([] { return PyGILState_Ensure(); })) {}
  ~HeldGil() { PyGILState_Release(state); }
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;

private:
  PyGILState_STATE state;
};

} // namespace cujit
