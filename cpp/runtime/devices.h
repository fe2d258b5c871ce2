// Which device this process and this thread use.
#pragma once

#include "runtime/context.h"

namespace cujit::runtime {

enum class Platform : uint8_t {
  Gpu,
  Cpu,         ///< asked for
  CpuFallback, ///< there is no GPU
};

/// Chosen on the first call. Throws CudaSupportError if the choice cannot be met.
Platform platform();

/// The CPU counts as config.CPU_DEVICES.
int deviceCount();

/// Follows the driver's current context, as other libraries do. With none, it is device 0's.
Context& currentContext();
/// Null if this thread has no current context.
Context* existingContext();
Context& contextOf(int index);

/// The driver's context; 0 on the CPU.
Handle primaryContextOf(int index);

void selectDevice(int index);
void pushDevice(int index);
void popDevice();
void closeDevice(int index);

std::string deviceName(int index);
int deviceAttribute(int index, int number);
/// Whether the hardware lets one device reach the other's memory directly.
bool canAccessPeer(int index, int peer);

/// Waits for work in flight, and raises what a kernel left unreported. Nothing is freed after it.
void finishAtExit();

} // namespace cujit::runtime
