// What a processor must offer to run kernels. The CUDA driver and the CPU implement it, and all
// bookkeeping lies above it, in Context.
//
// The GIL guards everything in this folder. A call that waits releases it, so no caller may leave
// shared state half-changed across a call into a Device.
#pragma once

#include "compiler/overload.h"
#include "ir/error_record.h"
#include "runtime/strided.h"
#include "support/launch_shape.h"

#include <functional>
#include <map>
#include <memory>

namespace cujit::runtime {

/// A stream, event or graph.
using Handle = uintptr_t;
constexpr Handle legacyStreamHandle = 1;
constexpr Handle perThreadStreamHandle = 2;

/// Holds something alive, whatever it is. Drop it with the GIL held.
using Keeper = std::shared_ptr<const void>;

enum class Memory : uint8_t { Device, Pinned, WriteCombined, Managed, ManagedByHost, Pageable };

struct Placement {
  Memory memory;
  /// For Memory::Device, the GPU's ordinal.
  int gpu = 0;
};

struct MemoryInfo {
  uint64_t free;
  uint64_t total;
};

/// Numbered as the driver's CUdevice_attribute.
enum Attribute : uint8_t {
  MaxThreadsPerBlock = 1,
  MaxBlockX = 2,
  MaxGridX = 5,
  MaxSharedBytes = 8,
  ConstantBytes = 9,
  WarpSize = 10,
  MultiprocessorCount = 16,
  CanMapHostMemory = 19,
  MaxThreadsPerMultiprocessor = 39,
  UnifiedAddressing = 41,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MaxSharedBytesPerMultiprocessor = 81,
  ManagedMemory = 83,
  ConcurrentManagedAccess = 89,
  CooperativeLaunch = 95,
  MaxSharedBytesOnRequest = 97,
};

struct Resources {
  unsigned registers = 0;
  uint64_t sharedBytes = 0;
  uint64_t constantBytes = 0;
  uint64_t localBytes = 0;
  unsigned maxThreadsPerBlock = 0;
};

/// An entry point, loaded on a device.
class Kernel {
public:
  virtual ~Kernel() = default;

  virtual void launch(const LaunchShape& shape, llvm::MutableArrayRef<uint64_t> slots,
                      Handle stream) = 0;
  /// How many such blocks can be resident on the whole device at once.
  virtual uint64_t residentBlocks(unsigned blockThreads, uint32_t dynamicSharedBytes) = 0;
  /// The percentage of on-chip memory to serve as shared memory rather than as cache.
  virtual void preferCarveout(int percent) = 0;
  /// The driver's module; 0 on the CPU.
  virtual Handle module() const = 0;

  Resources resources;
};

/// Code from elsewhere, loaded once for all its entries, which share its global variables.
class ForeignModule {
public:
  virtual ~ForeignModule() = default;

  /// For each entry, the size of each parameter.
  virtual std::map<std::string, std::vector<uint32_t>> entries() const = 0;
  /// Takes all but the code from `layout`.
  virtual std::unique_ptr<Kernel> kernel(const compiler::Executable& layout) const = 0;
};

class Device {
public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual int attribute(int number) const = 0;
  virtual MemoryInfo memoryInfo() = 0;

  /// 0 when memory has run out.
  virtual Address allocate(Memory memory, uint64_t bytes) = 0;
  /// Waits for all queued work.
  virtual void free(Memory memory, Address address) noexcept = 0;
  /// Makes host memory Pinned, and visible to kernels at the same address.
  virtual void pin(Address address, uint64_t bytes) = 0;
  virtual void unpin(Address address) noexcept = 0;
  virtual Placement locate(Address address) = 0;
  virtual void copy(const CopyPlan& plan, Handle stream) = 0;
  virtual void fill(Address address, uint8_t byte, uint64_t bytes, Handle stream) = 0;

  /// A stream that `joinsLegacy` takes turns with the legacy default stream.
  virtual Handle createStream(bool joinsLegacy) = 0;
  virtual void destroyStream(Handle stream) noexcept = 0;
  virtual bool isIdle(Handle stream) = 0;
  /// With `flushes`, what its kernels printed has been written too.
  virtual void finishStream(Handle stream, bool flushes) = 0;
  virtual void finishAll() = 0;
  /// Calls back with the stream's status, on any thread and without the GIL. Later work waits.
  virtual void addCallback(Handle stream, std::function<void(int)> callback) = 0;

  virtual Handle createEvent(bool timing) = 0;
  virtual void destroyEvent(Handle event) noexcept = 0;
  virtual void record(Handle event, Handle stream) = 0;
  virtual bool hasHappened(Handle event) = 0;
  virtual void finishEvent(Handle event) = 0;
  virtual void makeWait(Handle stream, Handle event) = 0;
  virtual double millisecondsBetween(Handle start, Handle end) = 0;

  virtual void beginCapture(Handle stream) = 0;
  virtual bool isCapturing(Handle stream) = 0;
  /// Keeps something for as long as the graph being captured can run, whoever owns that graph.
  virtual void attachToCapture(Handle stream, Keeper keeper) = 0;
  virtual Handle endCapture(Handle stream) = 0;
  virtual void launchGraph(Handle graph, Handle stream) = 0;
  virtual void destroyGraph(Handle graph) noexcept = 0;

  virtual std::unique_ptr<Kernel> load(std::shared_ptr<const compiler::Executable> code) = 0;
  /// A cubin, a fatbin or PTX.
  virtual std::unique_ptr<ForeignModule> loadModule(const std::string& image) = 0;
  /// Where kernels launched from this thread leave an error.
  virtual ir::ErrorRecord& errorRecord() = 0;
};

/// Lets go of a keeper from a thread that may neither take the GIL nor call the driver.
void releaseLater(Keeper keeper);
/// Drops what releaseLater was given.
void releaseNow();

} // namespace cujit::runtime
