#include "runtime/driver.h"

#include "nvvm/toolchain.h"
#include "support/error.h"
#include "support/gil.h"
#include "support/python.h"
#include "support/shared_library.h"

#include <pthread.h>

namespace cujit::runtime {
namespace {

constexpr int oldestDriverVersion = 12000;
constexpr Status notInitialized = 3;

bool isForkedChild = false;
bool isExiting = false;
bool isFaultReported = false;
std::string (*findSuspects)() = nullptr;

/// These leave the context unusable, and are reported by whichever call comes next.
bool isKernelFault(Status result) {
  constexpr Status illegalAddress = 700;
  constexpr Status timeout = 702;
  constexpr Status failedAssertion = 710;
  constexpr Status stackError = 714;
  constexpr Status launchFailed = 719;
  return result == illegalAddress || result == timeout || result == failedAssertion ||
         (result >= stackError && result <= launchFailed);
}

std::string describeStatus(const Driver& functions, Status result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  functions.cuGetErrorName(result, &name);
  functions.cuGetErrorString(result, &meaning);
  return concat(name ? name : "an unknown error", " (", meaning ? meaning : "no description", ")");
}

std::string adviceOnFault() {
  const HeldGil held;
  isFaultReported = true;
  return concat(findSuspects ? findSuspects() : "",
                "To find the line, run again with CUJIT_CHECK=1, or under compute-sanitizer with "
                "lineinfo=True. After a fault the GPU is unusable until this process exits.");
}

[[noreturn]] void throwUnusableDriver(const std::string& reason) {
  throw Error("CudaSupportError",
              concat("Error at driver init: ", reason,
                     ". Check the NVIDIA driver with nvidia-smi, or set CUJIT_DEVICE=cpu to run "
                     "on the CPU."));
}

std::unique_ptr<Driver> bindFunctions(const SharedLibrary& library) {
  auto functions = std::make_unique<Driver>();
  library.bind(functions->cuDriverGetVersion, "cuDriverGetVersion");
  if (functions->cuDriverGetVersion(&functions->version) == status::success &&
      functions->version < oldestDriverVersion)
    throwUnusableDriver(concat("the driver supports only CUDA ", functions->version / 1000,
                               ", and cujit needs 12 or later"));
#define CUJIT_BIND(name, suffix, ...) library.bind(functions->name, #name suffix);
  CUJIT_DRIVER_FUNCTIONS(CUJIT_BIND)
#undef CUJIT_BIND
  functions->path = library.path();
  return functions;
}

} // namespace

std::optional<std::string> openDriver() {
  if (usableDriver || isForkedChild)
    return std::nullopt;
  const SharedLibrary library("libcuda.so.1");
  if (!library)
    return "no NVIDIA driver is installed";
  std::unique_ptr<Driver> functions = bindFunctions(library);
  const Status result = functions->cuInit(0);
  if (result == status::stubLibrary)
    return concat(functions->path, " is a stub, not a driver");
  if (result == status::noDevice)
    return "the NVIDIA driver sees no GPU";
  if (result == notInitialized)
    throwUnusableDriver("it cannot start, as happens in a child forked after its parent used CUDA");
  if (result != status::success)
    throwUnusableDriver(concat(describeStatus(*functions, result), ", code ", result));
  nvvm::setDriverVersion(functions->version);
  pthread_atfork(nullptr, nullptr, [] {
    isForkedChild = true;
    usableDriver = nullptr;
  });
  usableDriver = functions.release();
  return std::nullopt;
}

void throwNoDriver() {
  if (isForkedChild)
    throw Error("CudaDriverError",
                "CUDA initialized before forking: a forked child cannot use the GPU. Start it "
                "with multiprocessing's 'spawn' method, or fork before the first use of CUDA.");
  throw Error("CudaSupportError", "this needs a GPU, and cujit is running on the CPU");
}

const Driver* driverForCleanup() noexcept { return isExiting ? nullptr : usableDriver; }

void leaveCleanupToExit() { isExiting = true; }

void throwDriverError(Status result, const char* function, const std::string& advice) {
  const std::string help = isKernelFault(result) ? adviceOnFault() : advice;
  throw Error(result == status::outOfMemory ? "OutOfMemoryError" : "CudaAPIError",
              concat("[", result, "] Call to ", function, " results in ",
                     describeStatus(driver(), result), help.empty() ? "" : ". ", help));
}

bool wasFaultReported() { return isFaultReported; }

void setSuspectFinder(std::string (*finder)()) { findSuspects = finder; }

} // namespace cujit::runtime
