#include "runtime/backends.h"
#include "runtime/cuda_kernel.h"
#include "runtime/cuda_scope.h"
#include "runtime/threads.h"
#include "support/error.h"

#include <chrono>

namespace cujit::runtime {
namespace {

// The driver's flags.
constexpr unsigned portableAndMapped = 3;
constexpr unsigned writeCombined = 4;
constexpr unsigned attachGlobal = 1;
constexpr unsigned attachHost = 2;
constexpr unsigned nonBlockingStream = 1;
constexpr unsigned untimedEvent = 2;
constexpr unsigned unsynchronizedDestructor = 1;
constexpr unsigned moveReference = 1;
constexpr unsigned hostMemoryType = 1;

/// Up to this size the driver takes pageable data without waiting for the stream.
constexpr int64_t immediateCopyBytes = 64 << 10;

bool isReady(Status result, const char* function) {
  if (result == status::notReady)
    return false;
  check(result, function);
  return true;
}

class CudaDevice final : public Device {
public:
  CudaDevice(int ordinal, Handle context)
      : ordinal(ordinal), context(context),
        multiprocessors(gpuAttribute(ordinal, MultiprocessorCount)) {}

  std::string name() const override { return gpuName(ordinal); }
  int attribute(int number) const override { return gpuAttribute(ordinal, number); }

  MemoryInfo memoryInfo() override {
    const CudaScope scope(context, CudaScope::Query);
    MemoryInfo info{};
    CUJIT_DRIVER(cuMemGetInfo, &info.free, &info.total);
    return info;
  }

  Address allocate(Memory memory, uint64_t bytes) override {
    const CudaScope scope(context, CudaScope::Blocking);
    Address address = 0;
    const auto [result, function] = tryToAllocate(memory, bytes, address);
    if (result == status::outOfMemory)
      return 0;
    check(result, function);
    return address;
  }

  void free(Memory memory, Address address) noexcept override {
    const bool isHost = memory == Memory::Pinned || memory == Memory::WriteCombined;
    cleanUp(context, CudaScope::Blocking,
            [&](const Driver& cuda) { (isHost ? cuda.cuMemFreeHost : cuda.cuMemFree)(address); });
  }

  void pin(Address address, uint64_t bytes) override {
    const CudaScope scope(context, CudaScope::Blocking);
    CUJIT_DRIVER(cuMemHostRegister, address, bytes, portableAndMapped);
    Address onDevice = 0;
    driver().cuMemHostGetDevicePointer(&onDevice, address, 0);
    if (onDevice == address)
      return;
    driver().cuMemHostUnregister(address);
    throw Error("CudaDriverError", "this GPU cannot use existing host memory in place; allocate it "
                                   "with pinned_array or mapped_array instead");
  }

  void unpin(Address address) noexcept override {
    cleanUp(context, CudaScope::Blocking,
            [&](const Driver& cuda) { cuda.cuMemHostUnregister(address); });
  }

  Placement locate(Address address) override {
    constexpr std::array attributes{2, 8, 9}; // Memory type, whether managed, device ordinal.
    unsigned type = 0;
    unsigned isManaged = 0;
    int gpu = 0;
    std::array<void*, 3> values{&type, &isManaged, &gpu};
    const CudaScope scope(context, CudaScope::Query);
    CUJIT_DRIVER(cuPointerGetAttributes, attributes.size(), attributes.data(), values.data(),
                 address);
    if (isManaged)
      return {Memory::Managed};
    if (type == 0)
      return {Memory::Pageable};
    return {type == hostMemoryType ? Memory::Pinned : Memory::Device, gpu};
  }

  void copy(const CopyPlan& plan, Handle stream) override {
    if (!plan.isContiguous()) {
      stridedCopier().copy(plan, stream);
      return;
    }
    const CudaScope scope(context, plan.runBytes > immediateCopyBytes ? CudaScope::Blocking
                                                                      : CudaScope::Enqueue);
    CUJIT_DRIVER(cuMemcpyAsync, plan.to, plan.from, plan.runBytes, stream);
  }

  void fill(Address address, uint8_t byte, uint64_t bytes, Handle stream) override {
    const CudaScope scope(context, CudaScope::Enqueue);
    CUJIT_DRIVER(cuMemsetD8Async, address, byte, bytes, stream);
  }

  Handle createStream(bool joinsLegacy) override {
    const CudaScope scope(context, CudaScope::Query);
    Handle stream = 0;
    CUJIT_DRIVER(cuStreamCreate, &stream, joinsLegacy ? 0 : nonBlockingStream);
    return stream;
  }

  void destroyStream(Handle stream) noexcept override {
    cleanUp(context, CudaScope::Query, [&](const Driver& cuda) { cuda.cuStreamDestroy(stream); });
  }

  bool isIdle(Handle stream) override {
    const CudaScope scope(context, CudaScope::Query);
    return isReady(driver().cuStreamQuery(stream), "cuStreamQuery");
  }

  // The driver's own waits cannot be interrupted, so poll first. They still follow, because they
  // flush what kernels printed.
  void finishStream(Handle stream, bool flushes) override {
    using namespace std::chrono;
    const auto patience = steady_clock::now() + 500us;
    bool idle = false;
    waitUntil([&] { return (idle = isIdle(stream)) || steady_clock::now() > patience; });
    if (idle && !flushes)
      return;
    if (idle) {
      const CudaScope scope(context, CudaScope::Blocking);
      CUJIT_DRIVER(cuStreamSynchronize, stream);
      return;
    }
    // A stream that other threads keep feeding is never idle.
    const Handle event = createEvent(false);
    const Keeper destroys(nullptr, [&](const void*) { destroyEvent(event); });
    record(event, stream);
    finishEvent(event);
  }

  void finishAll() override {
    const CudaScope scope(context, CudaScope::Blocking);
    CUJIT_DRIVER(cuCtxSynchronize);
  }

  void addCallback(Handle stream, std::function<void(int)> callback) override {
    using Callback = std::function<void(int)>;
    auto owned = std::make_unique<Callback>(std::move(callback));
    const auto run = [](Handle, Status result, void* data) {
      std::shared_ptr<Callback> function(static_cast<Callback*>(data));
      if (driverForCleanup())
        (*function)(result);
      releaseLater(std::move(function));
      --pendingCallbacks;
    };
    ++pendingCallbacks;
    const Status result = [&] {
      const CudaScope scope(context, CudaScope::Enqueue);
      return driver().cuStreamAddCallback(stream, run, owned.get(), 0);
    }();
    if (result != status::success)
      --pendingCallbacks;
    check(result, "cuStreamAddCallback");
    std::ignore = owned.release();
  }

  Handle createEvent(bool timing) override {
    const CudaScope scope(context, CudaScope::Query);
    Handle event = 0;
    CUJIT_DRIVER(cuEventCreate, &event, timing ? 0 : untimedEvent);
    return event;
  }

  void destroyEvent(Handle event) noexcept override {
    cleanUp(context, CudaScope::Query, [&](const Driver& cuda) { cuda.cuEventDestroy(event); });
  }

  void record(Handle event, Handle stream) override {
    const CudaScope scope(context, CudaScope::Enqueue);
    CUJIT_DRIVER(cuEventRecord, event, stream);
  }

  bool hasHappened(Handle event) override {
    const CudaScope scope(context, CudaScope::Query);
    return isReady(driver().cuEventQuery(event), "cuEventQuery");
  }

  void finishEvent(Handle event) override {
    waitUntil([&] { return hasHappened(event); });
    const CudaScope scope(context, CudaScope::Blocking);
    CUJIT_DRIVER(cuEventSynchronize, event);
  }

  void makeWait(Handle stream, Handle event) override {
    const CudaScope scope(context, CudaScope::Enqueue);
    CUJIT_DRIVER(cuStreamWaitEvent, stream, event, 0);
  }

  double millisecondsBetween(Handle start, Handle end) override {
    const CudaScope scope(context, CudaScope::Query);
    float elapsed = 0;
    CUJIT_DRIVER(cuEventElapsedTime, &elapsed, start, end);
    return elapsed;
  }

  void beginCapture(Handle stream) override {
    const CudaScope scope(context, CudaScope::Query);
    CUJIT_DRIVER(cuStreamBeginCapture, stream, CudaScope::relaxedCapture);
  }

  bool isCapturing(Handle stream) override {
    const CudaScope scope(context, CudaScope::Enqueue);
    int state = 0;
    const Status result = driver().cuStreamIsCapturing(stream, &state);
    if (result == status::captureImplicit)
      return true;
    check(result, "cuStreamIsCapturing");
    return state != 0;
  }

  void attachToCapture(Handle stream, Keeper keeper) override {
    const CudaScope scope(context, CudaScope::Query);
    int state = 0;
    Handle graph = 0;
    CUJIT_DRIVER(cuStreamGetCaptureInfo, stream, &state, nullptr, &graph, nullptr, nullptr);
    const auto release = [](void* data) {
      const std::unique_ptr<Keeper> kept(static_cast<Keeper*>(data));
      releaseLater(std::move(*kept));
    };
    auto kept = std::make_unique<Keeper>(std::move(keeper));
    Handle object = 0;
    CUJIT_DRIVER(cuUserObjectCreate, &object, kept.get(), release, 1, unsynchronizedDestructor);
    std::ignore = kept.release();
    CUJIT_DRIVER(cuGraphRetainUserObject, graph, object, 1, moveReference);
  }

  Handle endCapture(Handle stream) override {
    const CudaScope scope(context, CudaScope::Blocking);
    Handle graph = 0;
    CUJIT_DRIVER(cuStreamEndCapture, stream, &graph);
    Handle executable = 0;
    const Status result = driver().cuGraphInstantiateWithFlags(&executable, graph, 0);
    driver().cuGraphDestroy(graph);
    check(result, "cuGraphInstantiateWithFlags");
    return executable;
  }

  void launchGraph(Handle graph, Handle stream) override {
    const CudaScope scope(context, CudaScope::Enqueue);
    CUJIT_DRIVER(cuGraphLaunch, graph, stream);
  }

  void destroyGraph(Handle graph) noexcept override {
    cleanUp(context, CudaScope::Blocking,
            [&](const Driver& cuda) { cuda.cuGraphExecDestroy(graph); });
  }

  std::unique_ptr<Kernel> load(std::shared_ptr<const compiler::Executable> code) override {
    return loadCudaKernel(context, multiprocessors, *code);
  }

  std::unique_ptr<ForeignModule> loadModule(const std::string& image) override {
    return loadCudaModule(context, multiprocessors, image);
  }

  ir::ErrorRecord& errorRecord() override {
    if (errors)
      return *errors;
    const Address address = allocate(Memory::Pinned, sizeof(ir::ErrorRecord));
    if (!address)
      throwDriverError(status::outOfMemory, "cuMemHostAlloc", {});
    if (errors)
      free(Memory::Pinned, address);
    else
      errors = new (pointerTo(address)) ir::ErrorRecord{};
    return *errors;
  }

private:
  static std::pair<Status, const char*> tryToAllocate(Memory memory, uint64_t bytes,
                                                      Address& address) {
    const Driver& cuda = driver();
    if (memory == Memory::Device)
      return {cuda.cuMemAlloc(&address, bytes), "cuMemAlloc"};
    if (memory == Memory::Managed || memory == Memory::ManagedByHost)
      return {cuda.cuMemAllocManaged(&address, bytes,
                                     memory == Memory::Managed ? attachGlobal : attachHost),
              "cuMemAllocManaged"};
    const unsigned flags = portableAndMapped | (memory == Memory::Pinned ? 0 : writeCombined);
    return {cuda.cuMemHostAlloc(&address, bytes, flags), "cuMemHostAlloc"};
  }

  StridedCopier& stridedCopier() {
    if (!copier) {
      // Loading releases the GIL, so another thread may get there first.
      auto loaded = std::make_unique<StridedCopier>(context, multiprocessors);
      if (!copier)
        copier = std::move(loaded);
    }
    return *copier;
  }

  int ordinal;
  Handle context;
  int multiprocessors;
  std::unique_ptr<StridedCopier> copier;
  ir::ErrorRecord* errors = nullptr;
};

} // namespace

std::unique_ptr<Device> makeCudaDevice(int ordinal, Handle context) {
  return std::make_unique<CudaDevice>(ordinal, context);
}

std::string gpuName(int ordinal) {
  std::array<char, 256> name{};
  CUJIT_DRIVER(cuDeviceGetName, name.data(), name.size(), ordinal);
  return name.data();
}

int gpuAttribute(int ordinal, int number) {
  int value = 0;
  CUJIT_DRIVER(cuDeviceGetAttribute, &value, number, ordinal);
  return value;
}

} // namespace cujit::runtime
