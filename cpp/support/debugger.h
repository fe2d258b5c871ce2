#pragma once

#include <cstdint>

namespace cujit {

enum class Debugger : uint8_t {
  None,
  /// gdb or lldb, which see only the CPU.
  Host,
  /// cuda-gdb, which sees both targets.
  Cuda,
};

/// A trap that no debugger catches ends the kernel or the process, so `breakpoint()` asks first.
/// Other tracers, such as strace, count as none.
Debugger attachedDebugger();

} // namespace cujit
