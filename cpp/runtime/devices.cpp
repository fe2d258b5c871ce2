#include "runtime/devices.h"

#include "runtime/backends.h"
#include "runtime/driver.h"
#include "runtime/threads.h"
#include "support/error.h"

namespace cujit::runtime {
namespace {

struct Slot {
  Handle primary = 0;
  /// Neither is ever destroyed. The primary context is shared with other libraries.
  Device* device = nullptr;
  Context* context = nullptr;
};

std::optional<Platform> chosen;
/// What currentContext found last, on any thread.
Slot latest;
/// Why the CPU stands in for a GPU.
std::string fallbackReason;

/// The CPU's devices have no driver to keep each thread's stack of contexts.
thread_local std::vector<int> cpuStack;
constexpr int mostCpuDevices = 64;

std::vector<Slot>& slots() {
  static auto& all = *new std::vector<Slot>;
  return all;
}

std::string describeSuspects() {
  std::string names;
  for (const Slot& slot : slots())
    if (slot.context)
      for (const SourceFunction* kernel : slot.context->unfinishedKernels())
        names += concat("\n  ", kernel->name, " in ", kernel->file);
  if (names.empty())
    return "None of cujit's kernels was running, so another library's may be at fault. ";
  return "One of these kernels may be at fault, latest first:" + names + "\n";
}

Platform choosePlatform() {
  const auto wanted = setting("DEVICE").cast<std::string>();
  if (!wanted.empty() && wanted != "cpu" && wanted != "cuda")
    throw Error("ValueError", concat("CUJIT_DEVICE must be 'cpu' or 'cuda', not '", wanted, "'"));
  if (wanted == "cpu" || (wanted.empty() && py::bool_(setting("ENABLE_CUDASIM"))))
    return Platform::Cpu;
  if (py::bool_(setting("DISABLE_CUDA")))
    throw Error("CudaSupportError", "CUDA is disabled due to setting NUMBA_DISABLE_CUDA=1. Unset "
                                    "it, or set CUJIT_DEVICE=cpu to run on the CPU.");
  const std::optional<std::string> absence = openDriver();
  if (!absence)
    return Platform::Gpu;
  if (wanted == "cuda")
    throw Error("CudaSupportError", concat("CUJIT_DEVICE=cuda needs a GPU, but ", *absence));
  fallbackReason = *absence;
  return Platform::CpuFallback;
}

Slot& slotOf(int index) {
  if (index < 0 || index >= deviceCount())
    throw Error("IndexError",
                concat("there is no device ", index, ": the last is ", deviceCount() - 1));
  return slots()[index];
}

/// All of the CPU's contexts share it.
Device& cpuDevice() {
  static Device& device = *makeCpuDevice().release();
  return device;
}

int countDevices(Platform choice) {
  int count = 0;
  if (choice == Platform::Gpu) {
    CUJIT_DRIVER(cuDeviceGetCount, &count);
    return count;
  }
  const auto wanted = setting("CPU_DEVICES").cast<int64_t>();
  if (wanted < 1 || wanted > mostCpuDevices)
    throw Error("ValueError",
                concat("CUJIT_CPU_DEVICES must be from 1 to ", mostCpuDevices, ", not ", wanted));
  return static_cast<int>(wanted);
}

Handle primaryOf(int index) {
  Slot& slot = slotOf(index);
  if (!slot.primary) {
    CUJIT_DRIVER(cuDevicePrimaryCtxRetain, &slot.primary, index);
    slot.device = makeCudaDevice(index, slot.primary).release();
  }
  return slot.primary;
}

Context& openContext(int index) {
  if (platform() == Platform::Gpu) {
    primaryOf(index);
    return *new Context(*slotOf(index).device, index, true);
  }
  if (!fallbackReason.empty())
    PySys_FormatStderr("cujit: running on the CPU, because %s. Set CUJIT_DEVICE=cpu to choose "
                       "it and silence this.\n",
                       std::exchange(fallbackReason, {}).c_str());
  return *new Context(cpuDevice(), index, false);
}

/// Python's object for the context installs an external memory manager, if one was chosen.
void adoptMemoryManager(int index) {
  if (setting("CUDA_MEMORY_MANAGER").cast<std::string>() != "default" ||
      !setting("_memory_manager_class").is_none())
    py::module_::import("cujit.cuda.cudadrv.devices").attr("get_context")(index);
}

/// Negative if the thread has no context.
int currentIndex() {
  if (platform() != Platform::Gpu)
    return cpuStack.empty() ? 0 : cpuStack.back();
  Handle current = 0;
  CUJIT_DRIVER(cuCtxGetCurrent, &current);
  if (!current)
    return -1;
  for (size_t i = 0; i < slots().size(); ++i)
    if (slots()[i].primary == current)
      return static_cast<int>(i);
  int index = 0;
  CUJIT_DRIVER(cuCtxGetDevice, &index);
  if (primaryOf(index) != current)
    throw Error("RuntimeError", "cujit cannot operate on non-primary CUDA context. Pop the "
                                "current context, or call cuda.select_device.");
  return index;
}

} // namespace

Platform platform() {
  if (chosen) [[likely]]
    return *chosen;
  const Platform choice = choosePlatform();
  slots().resize(countDevices(choice));
  setSuspectFinder(describeSuspects);
  chosen = choice;
  return choice;
}

int deviceCount() {
  platform();
  return static_cast<int>(slots().size());
}

Context& contextOf(int index) {
  Slot& slot = slotOf(index);
  if (!slot.context) [[unlikely]] {
    // Opening runs Python code, during which another thread may open one too.
    Context& opened = openContext(index);
    if (!slot.context) {
      slot.context = &opened;
      adoptMemoryManager(index);
    }
  }
  return *slot.context;
}

Context& currentContext() {
  Handle current = 0;
  if (latest.primary)
    CUJIT_DRIVER(cuCtxGetCurrent, &current);
  else if (slots().size() > 1 && platform() != Platform::Gpu)
    return contextOf(currentIndex());
  if (latest.context && latest.primary == current && !latest.context->isClosed()) [[likely]]
    return *latest.context;
  const int index = std::max(currentIndex(), 0);
  selectDevice(index);
  latest = slotOf(index);
  return *latest.context;
}

Context* existingContext() {
  const int index = chosen ? currentIndex() : -1;
  return index < 0 ? nullptr : slots()[index].context;
}

Handle primaryContextOf(int index) { return platform() == Platform::Gpu ? primaryOf(index) : 0; }

void selectDevice(int index) {
  if (contextOf(index).isGpu())
    CUJIT_DRIVER(cuCtxSetCurrent, primaryOf(index));
  else if (cpuStack.empty())
    cpuStack.push_back(index);
  else
    cpuStack.back() = index;
}

void pushDevice(int index) {
  if (contextOf(index).isGpu())
    CUJIT_DRIVER(cuCtxPushCurrent, primaryOf(index));
  else
    cpuStack.push_back(index);
}

void popDevice() {
  Handle popped = 0;
  if (platform() == Platform::Gpu)
    CUJIT_DRIVER(cuCtxPopCurrent, &popped);
  else if (!cpuStack.empty())
    cpuStack.pop_back();
}

void closeDevice(int index) {
  Slot& slot = slotOf(index);
  Context* context = slot.context;
  if (!context)
    return;
  // Closing ends by raising a kernel's unreported error.
  const Keeper forgets(nullptr, [&](const void*) {
    if (context->isClosed())
      slot.context = nullptr;
  });
  context->close();
}

std::string deviceName(int index) {
  slotOf(index);
  return platform() == Platform::Gpu ? gpuName(index) : cpuDevice().name();
}

int deviceAttribute(int index, int number) {
  slotOf(index);
  return platform() == Platform::Gpu ? gpuAttribute(index, number) : cpuDevice().attribute(number);
}

bool canAccessPeer(int index, int peer) {
  slotOf(index);
  slotOf(peer);
  int can = index != peer;
  if (can && platform() == Platform::Gpu)
    CUJIT_DRIVER(cuDeviceCanAccessPeer, &can, index, peer);
  return can;
}

void finishAtExit() {
  if (!driverForCleanup())
    return;
  const Keeper stops(nullptr, [](const void*) { leaveCleanupToExit(); });
  for (const Slot& slot : slots())
    if (slot.context && !wasLastWaitAbandoned() && !wasFaultReported())
      slot.context->synchronize();
}

} // namespace cujit::runtime
