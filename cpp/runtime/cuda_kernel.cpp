#include "runtime/cuda_kernel.h"

#include "nvvm/toolchain.h"
#include "runtime/cuda_scope.h"
#include "support/error.h"

namespace cujit::runtime {
namespace {

/// Numbered as the driver's CUfunction_attribute.
enum FunctionAttribute : uint8_t {
  MaxThreads = 0,
  StaticSharedSize = 1,
  ConstantSize = 2,
  LocalSize = 3,
  RegisterCount = 4,
  MaxDynamicSharedSize = 8,
  PreferredCarveout = 9,
};

class Module {
public:
  Module(Handle context, const std::string& image) : context(context) {
    constexpr std::array options{5, 6}; // The error log's buffer, and its size.
    std::array<char, 4096> log{};
    std::array<void*, 2> values{log.data(), pointerTo(log.size() - 1)};
    const Status result = driver().cuModuleLoadDataEx(&handle, image.c_str(), options.size(),
                                                      options.data(), values.data());
    if (result == status::success)
      return;
    const py::gil_scoped_acquire held;
    throwDriverError(result, "cuModuleLoadDataEx", log.data() + nvvm::driverMismatchAdvice());
  }

  ~Module() {
    cleanUp(context, CudaScope::Blocking, [&](const Driver& cuda) { cuda.cuModuleUnload(handle); });
  }

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Handle context;
  Handle handle = 0;
};

class CudaKernel final : public Kernel {
public:
  CudaKernel(Handle context, int multiprocessors, const compiler::Executable& code)
      : loaded(context, code.cubin), parameterSlots(code.parameterSlots),
        multiprocessors(multiprocessors), isCooperative(code.isCooperative) {
    const Status result =
        driver().cuModuleGetFunction(&function, loaded.handle, code.entry.c_str());
    if (result != status::success)
      throwDriverError(result, "cuModuleGetFunction", concat("The entry is '", code.entry, "'."));
    resources = {.registers = attribute(RegisterCount),
                 .sharedBytes = attribute(StaticSharedSize),
                 .constantBytes = attribute(ConstantSize),
                 .localBytes = attribute(LocalSize),
                 .maxThreadsPerBlock = attribute(MaxThreads)};
    dynamicSharedLimit = attribute(MaxDynamicSharedSize);
  }

  void launch(const LaunchShape& shape, llvm::MutableArrayRef<uint64_t> slots,
              Handle stream) override {
    llvm::SmallVector<void*, 256> parameters;
    parameters.resize_for_overwrite(parameterSlots.size());
    for (size_t i = 0; i < parameterSlots.size(); ++i)
      parameters[i] = &slots[parameterSlots[i]];
    allowDynamicShared(shape.dynamicSharedBytes);
    const CudaScope scope(loaded.context, CudaScope::Enqueue);
    const auto& [grid, block, shared] = shape;
    if (isCooperative)
      CUJIT_DRIVER(cuLaunchCooperativeKernel, function, grid[0], grid[1], grid[2], block[0],
                   block[1], block[2], shared, stream, parameters.data());
    else
      CUJIT_DRIVER(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1],
                   block[2], shared, stream, parameters.data(), nullptr);
  }

  uint64_t residentBlocks(unsigned blockThreads, uint32_t dynamicSharedBytes) override {
    allowDynamicShared(dynamicSharedBytes);
    const CudaScope scope(loaded.context, CudaScope::Query);
    int blocks = 0;
    CUJIT_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                 static_cast<int>(blockThreads), dynamicSharedBytes);
    return static_cast<uint64_t>(blocks) * multiprocessors;
  }

  void preferCarveout(int percent) override { setAttribute(PreferredCarveout, percent); }

  Handle module() const override { return loaded.handle; }

private:
  unsigned attribute(FunctionAttribute which) const {
    int value = 0;
    CUJIT_DRIVER(cuFuncGetAttribute, &value, which, function);
    return value;
  }

  void setAttribute(FunctionAttribute which, int value) {
    const CudaScope scope(loaded.context, CudaScope::Query);
    CUJIT_DRIVER(cuFuncSetAttribute, function, which, value);
  }

  /// Past 48 KiB a kernel has to ask.
  void allowDynamicShared(uint32_t bytes) {
    if (bytes <= dynamicSharedLimit)
      return;
    setAttribute(MaxDynamicSharedSize, static_cast<int>(bytes));
    dynamicSharedLimit = bytes;
  }

  Module loaded;
  Handle function = 0;
  std::vector<uint32_t> parameterSlots;
  int multiprocessors;
  bool isCooperative;
  uint32_t dynamicSharedLimit = 0;
};

} // namespace

std::unique_ptr<Kernel> loadCudaKernel(Handle context, int multiprocessors,
                                       const compiler::Executable& code) {
  const CudaScope scope(context, CudaScope::Blocking);
  return std::make_unique<CudaKernel>(context, multiprocessors, code);
}

} // namespace cujit::runtime
