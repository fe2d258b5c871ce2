// The host's processor as a device. Work runs when it is submitted, so streams are always idle.
#include "runtime/backends.h"
#include "runtime/threads.h"
#include "support/error.h"
#include "support/gil.h"
#include "support/python.h"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace cujit::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using Step = std::function<void()>;

constexpr unsigned maxBlockThreads = 1024;
/// The most threads that a cooperative launch may have, each with a stack of its own.
constexpr unsigned maxResidentThreads = 64 << 10;
constexpr uint64_t alignment = 256;
constexpr uint64_t hugePageBytes = 2 << 20;
/// Shorter copies take less time than handing the GIL over.
constexpr int64_t briefCopyBytes = 64 << 10;

thread_local ir::ErrorRecord threadErrors{};

struct HostEvent {
  std::optional<Clock::time_point> time;
  bool timing;
};

struct HostGraph {
  std::vector<Step> steps;
  std::vector<Keeper> keepers;
};

template <typename Object>
Object* objectAt(Handle handle) {
  return reinterpret_cast<Object*>(pointerTo(handle));
}

/// Another library may have put a GPU to use, and the CPU must not touch that memory.
std::optional<int> gpuHolding(Address address) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (!library)
    return std::nullopt;
  auto* ask = reinterpret_cast<int (*)(unsigned, const int*, void**, Address)>(
      dlsym(library, "cuPointerGetAttributes"));
  constexpr std::array attributes{4, 9}; // The host's address for it, and its device's ordinal.
  Address onHost = 0;
  int gpu = -1;
  std::array<void*, 2> values{&onHost, &gpu};
  const bool isKnown = ask(2, attributes.data(), values.data(), address) == 0 && gpu >= 0;
  dlclose(library);
  return isKnown && !onHost ? std::optional(gpu) : std::nullopt;
}

class CpuDevice final : public Device {
public:
  std::string name() const override { return "CPU"; }

  // The limits are those of current GPUs, so that a launch that passes here will run there.
  int attribute(int number) const override {
    switch (number) {
    case MaxThreadsPerBlock:
    case MaxBlockX:
    case MaxBlockX + 1: return maxBlockThreads;
    case MaxBlockX + 2: return 64;
    case MaxGridX: return INT32_MAX;
    case MaxGridX + 1:
    case MaxGridX + 2: return UINT16_MAX;
    case MaxSharedBytes: return 48 << 10;
    case MaxSharedBytesOnRequest: return 227 << 10;
    case MaxSharedBytesPerMultiprocessor: return 228 << 10;
    case ConstantBytes: return 64 << 10;
    case WarpSize: return 32;
    case MultiprocessorCount: return static_cast<int>(cpu::workerCount());
    case MaxThreadsPerMultiprocessor: return 2 * maxBlockThreads;
    case CapabilityMajor: return 9;
    case CanMapHostMemory:
    case UnifiedAddressing:
    case ManagedMemory:
    case ConcurrentManagedAccess:
    case CooperativeLaunch: return 1;
    default: return 0;
    }
  }

  MemoryInfo memoryInfo() override {
    const auto pageBytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    return {sysconf(_SC_AVPHYS_PAGES) * pageBytes, sysconf(_SC_PHYS_PAGES) * pageBytes};
  }

  Address allocate(Memory memory, uint64_t bytes) override {
    const bool isLarge = bytes >= 2 * hugePageBytes;
    // A system that overcommits would grant more than it has, and kill the process later.
    if (isLarge && bytes > memoryInfo().total)
      return 0;
    void* pointer = nullptr;
    if (posix_memalign(&pointer, isLarge ? hugePageBytes : alignment, bytes) != 0)
      return 0;
    if (isLarge)
      madvise(pointer, bytes, MADV_HUGEPAGE);
    if (memory != Memory::Device)
      pinnedEnds[addressOf(pointer)] = addressOf(pointer) + bytes;
    return addressOf(pointer);
  }

  void free(Memory /*memory*/, Address address) noexcept override {
    pinnedEnds.erase(address);
    std::free(pointerTo(address));
  }

  void pin(Address address, uint64_t bytes) override {
    if (isPinned(address) || isPinned(address + bytes - 1))
      throw Error("ValueError", "this memory is already pinned");
    pinnedEnds[address] = address + bytes;
  }

  void unpin(Address address) noexcept override { pinnedEnds.erase(address); }

  Placement locate(Address address) override {
    if (isPinned(address))
      return {Memory::Pinned};
    const std::optional<int> gpu = gpuHolding(address);
    return gpu ? Placement{Memory::Device, *gpu} : Placement{Memory::Pageable};
  }

  void copy(const CopyPlan& plan, Handle stream) override {
    submit(stream, [plan] {
      std::optional<ReleasedGil> released;
      if (plan.bytes() > briefCopyBytes)
        released.emplace();
      copyOnHost(plan);
    });
  }

  void fill(Address address, uint8_t byte, uint64_t bytes, Handle stream) override {
    submit(stream, [=] { std::memset(pointerTo(address), byte, bytes); });
  }

  Handle createStream(bool /*joinsLegacy*/) override { return ++lastStream; }
  void destroyStream(Handle /*stream*/) noexcept override {}
  bool isIdle(Handle /*stream*/) override { return true; }
  void finishStream(Handle /*stream*/, bool /*flushes*/) override {}
  void finishAll() override {}
  void addCallback(Handle /*stream*/, std::function<void(int)> callback) override { callback(0); }

  Handle createEvent(bool timing) override { return addressOf(new HostEvent{.timing = timing}); }
  void destroyEvent(Handle event) noexcept override { delete objectAt<HostEvent>(event); }
  void record(Handle event, Handle /*stream*/) override {
    objectAt<HostEvent>(event)->time = Clock::now();
  }
  bool hasHappened(Handle /*event*/) override { return true; }
  void finishEvent(Handle /*event*/) override {}
  void makeWait(Handle /*stream*/, Handle /*event*/) override {}

  double millisecondsBetween(Handle start, Handle end) override {
    const auto timeOf = [](Handle handle) {
      const HostEvent& event = *objectAt<HostEvent>(handle);
      if (!event.timing || !event.time)
        throw Error("CudaAPIError", "[400] both events must have timing=True and be recorded");
      return *event.time;
    };
    return std::chrono::duration<double, std::milli>(timeOf(end) - timeOf(start)).count();
  }

  void beginCapture(Handle stream) override { captures[stream] = {}; }
  bool isCapturing(Handle stream) override { return captures.contains(stream); }
  void attachToCapture(Handle stream, Keeper keeper) override {
    captures.at(stream).keepers.push_back(std::move(keeper));
  }
  Handle endCapture(Handle stream) override {
    return addressOf(new HostGraph(std::move(captures.extract(stream).mapped())));
  }
  void launchGraph(Handle graph, Handle stream) override {
    for (const Step& step : objectAt<HostGraph>(graph)->steps)
      submit(stream, step);
  }
  void destroyGraph(Handle graph) noexcept override { delete objectAt<HostGraph>(graph); }

  std::unique_ptr<Kernel> load(std::shared_ptr<const compiler::Executable> code) override;
  std::unique_ptr<ForeignModule> loadModule(const std::string&) override {
    throw Error("CudaSupportError",
                "A loaded module needs a GPU: the CPU runs only Python kernels.");
  }

  ir::ErrorRecord& errorRecord() override { return threadErrors; }

  template <typename Work>
  void submit(Handle stream, const Work& work) {
    if (isCapturing(stream))
      captures[stream].steps.emplace_back(work);
    else
      work();
  }

private:
  bool isPinned(Address address) const {
    const auto after = pinnedEnds.upper_bound(address);
    return after != pinnedEnds.begin() && address < std::prev(after)->second;
  }

  std::map<Address, Address> pinnedEnds;
  std::map<Handle, HostGraph> captures;
  /// Handles look like addresses, as the driver's do.
  Handle lastStream = 1 << 16;
};

class CpuKernel final : public Kernel {
public:
  CpuKernel(CpuDevice& device, std::shared_ptr<const compiler::Executable> executable)
      : device(device), code(std::move(executable)) {
    resources = {.sharedBytes = code->hostKernel->staticSharedBytes(),
                 .localBytes = code->hostKernel->localBytes(),
                 .maxThreadsPerBlock = maxBlockThreads};
  }

  void launch(const LaunchShape& shape, llvm::MutableArrayRef<uint64_t> slots,
              Handle stream) override {
    if (!device.isCapturing(stream)) {
      run(shape, slots);
      return;
    }
    device.submit(stream, [this, shape, saved = slots.vec()] {
      llvm::SmallVector<uint64_t> copy(saved.begin(), saved.end());
      run(shape, copy);
    });
  }

  uint64_t residentBlocks(unsigned blockThreads, uint32_t /*dynamicSharedBytes*/) override {
    constexpr unsigned warpSize = 32;
    return maxResidentThreads / std::max(blockThreads, warpSize);
  }
  void preferCarveout(int /*percent*/) override {}
  Handle module() const override { return 0; }

private:
  void run(const LaunchShape& shape, llvm::MutableArrayRef<uint64_t> slots) const {
    // A graph may be replayed by another thread than the one that recorded it.
    slots[ir::ErrorRecordSlot] = addressOf(&threadErrors);
    try {
      const ReleasedGil released;
      code->hostKernel->run(shape, slots.data(), signalHandlerRaised);
    } catch (const Error&) {
      if (PyErr_Occurred()) {
        threadErrors = {};
        throw py::error_already_set();
      }
      // A thread that raised may have left others waiting for it. Its error is the cause.
      if (!threadErrors.ready)
        throw;
    }
    if (PyErr_Occurred())
      throw py::error_already_set();
  }

  CpuDevice& device;
  std::shared_ptr<const compiler::Executable> code;
};

std::unique_ptr<Kernel> CpuDevice::load(std::shared_ptr<const compiler::Executable> code) {
  if (!code->hostKernel)
    throw Error("CudaSupportError", "this code is for a GPU, and cujit is running on the CPU");
  return std::make_unique<CpuKernel>(*this, std::move(code));
}

} // namespace

std::unique_ptr<Device> makeCpuDevice() { return std::make_unique<CpuDevice>(); }

} // namespace cujit::runtime
