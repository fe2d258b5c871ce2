// The CUDA driver, opened on first use. The few types and constants that cujit needs are declared
// here, so that it builds without NVIDIA's headers.
#pragma once

#include "runtime/device.h"

#include <array>
#include <optional>
#include <string>

namespace cujit::runtime {

using Status = int;

namespace status {
constexpr Status success = 0;
constexpr Status outOfMemory = 2;
constexpr Status stubLibrary = 34;
constexpr Status noDevice = 100;
constexpr Status notReady = 600;
constexpr Status captureImplicit = 906;
} // namespace status

struct IpcHandle {
  std::array<char, 64> bytes;
};

using StreamCallback = void (*)(Handle, Status, void*);
using HostFunction = void (*)(void*);

// Each row: the function, the suffix of the version that cujit uses, and its parameters.
#define CUJIT_DRIVER_FUNCTIONS(X)                                                                  \
  X(cuInit, "", unsigned)                                                                          \
  X(cuDriverGetVersion, "", int*)                                                                  \
  X(cuGetErrorName, "", Status, const char**)                                                      \
  X(cuGetErrorString, "", Status, const char**)                                                    \
  X(cuDeviceGetCount, "", int*)                                                                    \
  X(cuDeviceGetName, "", char*, int, int)                                                          \
  X(cuDeviceGetUuid, "_v2", char*, int)                                                            \
  X(cuDeviceGetAttribute, "", int*, int, int)                                                      \
  X(cuDeviceCanAccessPeer, "", int*, int, int)                                                     \
  X(cuDevicePrimaryCtxRetain, "", Handle*, int)                                                    \
  X(cuCtxGetLimit, "", size_t*, int)                                                               \
  X(cuCtxSetLimit, "", int, size_t)                                                                \
  X(cuCtxGetCurrent, "", Handle*)                                                                  \
  X(cuCtxSetCurrent, "", Handle)                                                                   \
  X(cuCtxPushCurrent, "_v2", Handle)                                                               \
  X(cuCtxPopCurrent, "_v2", Handle*)                                                               \
  X(cuCtxGetDevice, "", int*)                                                                      \
  X(cuCtxSynchronize, "")                                                                          \
  X(cuThreadExchangeStreamCaptureMode, "", int*)                                                   \
  X(cuMemGetInfo, "_v2", uint64_t*, uint64_t*)                                                     \
  X(cuMemAlloc, "_v2", Address*, size_t)                                                           \
  X(cuMemAllocManaged, "", Address*, size_t, unsigned)                                             \
  X(cuMemHostAlloc, "", Address*, size_t, unsigned)                                                \
  X(cuMemFree, "_v2", Address)                                                                     \
  X(cuMemFreeHost, "", Address)                                                                    \
  X(cuMemHostRegister, "_v2", Address, size_t, unsigned)                                           \
  X(cuMemHostUnregister, "", Address)                                                              \
  X(cuMemHostGetDevicePointer, "_v2", Address*, Address, unsigned)                                 \
  X(cuMemGetAddressRange, "_v2", Address*, size_t*, Address)                                       \
  X(cuPointerGetAttributes, "", unsigned, const int*, void**, Address)                             \
  X(cuMemcpyAsync, "", Address, Address, size_t, Handle)                                           \
  X(cuMemsetD8Async, "", Address, unsigned char, size_t, Handle)                                   \
  X(cuIpcGetMemHandle, "", IpcHandle*, Address)                                                    \
  X(cuIpcOpenMemHandle, "_v2", Address*, IpcHandle, unsigned)                                      \
  X(cuIpcCloseMemHandle, "", Address)                                                              \
  X(cuStreamCreate, "", Handle*, unsigned)                                                         \
  X(cuStreamDestroy, "_v2", Handle)                                                                \
  X(cuStreamQuery, "", Handle)                                                                     \
  X(cuStreamSynchronize, "", Handle)                                                               \
  X(cuStreamWaitEvent, "", Handle, Handle, unsigned)                                               \
  X(cuStreamAddCallback, "", Handle, StreamCallback, void*, unsigned)                              \
  X(cuEventCreate, "", Handle*, unsigned)                                                          \
  X(cuEventDestroy, "_v2", Handle)                                                                 \
  X(cuEventRecord, "", Handle, Handle)                                                             \
  X(cuEventQuery, "", Handle)                                                                      \
  X(cuEventSynchronize, "", Handle)                                                                \
  X(cuEventElapsedTime, "", float*, Handle, Handle)                                                \
  X(cuStreamBeginCapture, "_v2", Handle, int)                                                      \
  X(cuStreamIsCapturing, "", Handle, int*)                                                         \
  X(cuStreamGetCaptureInfo, "_v2", Handle, int*, uint64_t*, Handle*, void*, size_t*)               \
  X(cuStreamEndCapture, "", Handle, Handle*)                                                       \
  X(cuUserObjectCreate, "", Handle*, void*, HostFunction, unsigned, unsigned)                      \
  X(cuGraphRetainUserObject, "", Handle, Handle, unsigned, unsigned)                               \
  X(cuGraphInstantiateWithFlags, "", Handle*, Handle, uint64_t)                                    \
  X(cuGraphLaunch, "", Handle, Handle)                                                             \
  X(cuGraphDestroy, "", Handle)                                                                    \
  X(cuGraphExecDestroy, "", Handle)                                                                \
  X(cuModuleLoadDataEx, "", Handle*, const void*, unsigned, const int*, void**)                    \
  X(cuLibraryLoadData, "", Handle*, const void*, const int*, void**, unsigned, const int*, void**, \
    unsigned)                                                                                      \
  X(cuLibraryGetModule, "", Handle*, Handle)                                                       \
  X(cuLibraryUnload, "", Handle)                                                                   \
  X(cuModuleUnload, "", Handle)                                                                    \
  X(cuModuleGetFunction, "", Handle*, Handle, const char*)                                         \
  X(cuFuncGetAttribute, "", int*, int, Handle)                                                     \
  X(cuFuncSetAttribute, "", Handle, int, int)                                                      \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", int*, Handle, int, size_t)                    \
  X(cuLaunchKernel, "", Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
    unsigned, Handle, void**, void**)                                                              \
  X(cuLaunchCooperativeKernel, "", Handle, unsigned, unsigned, unsigned, unsigned, unsigned,       \
    unsigned, unsigned, Handle, void**)                                                            \
  X(cuProfilerStart, "")                                                                           \
  X(cuProfilerStop, "")

struct Driver {
#define CUJIT_DECLARE(name, suffix, ...) Status (*name)(__VA_ARGS__);
  CUJIT_DRIVER_FUNCTIONS(CUJIT_DECLARE)
#undef CUJIT_DECLARE

  int version = 0;
  std::string path;
};

/// Why there is no GPU, or nothing if there is one. A driver that is present but fails throws
/// CudaSupportError.
std::optional<std::string> openDriver();

/// Null until openDriver finds a GPU, and in a child forked after that.
inline const Driver* usableDriver = nullptr;

[[noreturn]] void throwNoDriver();

inline const Driver& driver() {
  if (!usableDriver) [[unlikely]]
    throwNoDriver();
  return *usableDriver;
}

/// Null where driver() would throw, and once the interpreter is exiting.
const Driver* driverForCleanup() noexcept;
void leaveCleanupToExit();

[[noreturn]] void throwDriverError(Status result, const char* function, const std::string& advice);

bool wasFaultReported();

/// Says which kernels may have caused a fault. It is called with the GIL held.
void setSuspectFinder(std::string (*finder)());

inline void check(Status result, const char* function) {
  if (result != status::success) [[unlikely]]
    throwDriverError(result, function, {});
}

} // namespace cujit::runtime

#define CUJIT_DRIVER(function, ...)                                                                \
  ::cujit::runtime::check(::cujit::runtime::driver().function(__VA_ARGS__), #function)
