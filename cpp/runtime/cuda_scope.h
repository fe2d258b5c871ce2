#pragma once

#include "runtime/driver.h"
#include "support/gil.h"
#include "support/python.h"

#include <atomic>
#include <optional>

namespace cujit::runtime {

/// Stream callbacks that have not yet returned. Each will want the GIL.
inline std::atomic<unsigned> pendingCallbacks = 0;

/// Surrounds driver calls, making a context current for them.
class CudaScope {
public:
  enum Kind : uint8_t {
    /// Queues work. That blocks when the queue is full, perhaps behind a callback.
    Enqueue,
    /// Returns at once, and must not spoil a capture that another library has in progress.
    Query,
    /// As Query, but may wait for the GPU.
    Blocking,
  };

  CudaScope(Handle context, Kind kind) : functions(driver()), isRelaxed(kind != Enqueue) {
    Handle current = 0;
    functions.cuCtxGetCurrent(&current);
    isPushed = current != context && functions.cuCtxPushCurrent(context) == status::success;
    if (isRelaxed)
      functions.cuThreadExchangeStreamCaptureMode(&captureMode);
    if ((kind == Blocking || (kind == Enqueue && pendingCallbacks > 0)) && PyGILState_Check())
      released.emplace();
  }

  ~CudaScope() {
    if (isRelaxed)
      functions.cuThreadExchangeStreamCaptureMode(&captureMode);
    Handle popped = 0;
    if (isPushed)
      functions.cuCtxPopCurrent(&popped);
  }

  CudaScope(const CudaScope&) = delete;
  CudaScope& operator=(const CudaScope&) = delete;

  static constexpr int relaxedCapture = 2;

private:
  const Driver& functions;
  bool isRelaxed;
  bool isPushed;
  int captureMode = relaxedCapture;
  std::optional<ReleasedGil> released;
};

/// Releases a resource. There is nobody to tell of a failure, and a fault that causes one is
/// reported by the next ordinary call.
template <typename Release>
void cleanUp(Handle context, CudaScope::Kind kind, Release release) noexcept {
  if (const Driver* functions = driverForCleanup()) {
    const CudaScope scope(context, kind);
    release(*functions);
  }
}

} // namespace cujit::runtime
