#include "runtime/cuda_kernel.h"

#include "nvvm/toolchain.h"
#include "runtime/cuda_scope.h"
#include "support/error.h"
#include "support/gil.h"
#include "support/shared_library.h"

namespace cujit::runtime {
namespace {

constexpr uint64_t maxLocalBytes = 512 << 10;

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
  Module(Handle context, const std::string& image, bool asLibrary = false) : context(context) {
    constexpr std::array options{5, 6}; // The error log's buffer, and its size.
    std::array<char, 4096> log{};
    std::array<void*, 2> values{log.data(), pointerTo(log.size() - 1)};
    const Status result = asLibrary
                              ? loadLibrary(image)
                              : driver().cuModuleLoadDataEx(&handle, image.c_str(), options.size(),
                                                            options.data(), values.data());
    if (result == status::success)
      return;
    const HeldGil held;
    throwDriverError(result, asLibrary ? "cuLibraryLoadData" : "cuModuleLoadDataEx",
                     log.data() + nvvm::driverMismatchAdvice());
  }

  ~Module() {
    cleanUp(context, CudaScope::Blocking, [&](const Driver& cuda) {
      library != 0 ? cuda.cuLibraryUnload(library) : cuda.cuModuleUnload(handle);
    });
  }

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Handle context;
  Handle handle = 0;
  Handle library = 0;

private:
  Status loadLibrary(const std::string& image) {
    Status result = driver().cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr,
                                               nullptr, 0);
    if (result != status::success)
      return result;
    result = driver().cuLibraryGetModule(&handle, library);
    if (result != status::success)
      driver().cuLibraryUnload(library);
    return result;
  }
};

void growStack(Handle context, size_t bytes) {
  constexpr int stackSizeLimit = 0;
  const CudaScope scope(context, CudaScope::Blocking);
  size_t current = 0;
  CUJIT_DRIVER(cuCtxGetLimit, &current, stackSizeLimit);
  if (current < bytes)
    CUJIT_DRIVER(cuCtxSetLimit, stackSizeLimit, bytes);
}

class CudaKernel final : public Kernel {
public:
  CudaKernel(std::shared_ptr<const Module> module, int multiprocessors,
             const compiler::Executable& code)
      : loaded(std::move(module)), parameterSlots(code.parameterSlots),
        multiprocessors(multiprocessors), isCooperative(code.isCooperative) {
    const Status result =
        driver().cuModuleGetFunction(&function, loaded->handle, code.entry.c_str());
    if (result != status::success)
      throwDriverError(result, "cuModuleGetFunction", concat("The entry is '", code.entry, "'."));
    resources = {.registers = attribute(RegisterCount),
                 .sharedBytes = attribute(StaticSharedSize),
                 .constantBytes = attribute(ConstantSize),
                 .localBytes = attribute(LocalSize),
                 .maxThreadsPerBlock = attribute(MaxThreads)};
    dynamicSharedLimit = attribute(MaxDynamicSharedSize);
    // The driver would only call the launch's arguments invalid.
    if (resources.localBytes > maxLocalBytes)
      throw Error("LaunchError",
                  concat("[1] the kernel needs ", resources.localBytes,
                         " bytes of local memory in all, but a thread can have ", maxLocalBytes));
    if (code.stackBytes != 0)
      growStack(loaded->context, code.stackBytes);
  }

  void launch(const LaunchShape& shape, llvm::MutableArrayRef<uint64_t> slots,
              Handle stream) override {
    llvm::SmallVector<void*, 256> parameters;
    parameters.resize_for_overwrite(parameterSlots.size());
    for (size_t i = 0; i < parameterSlots.size(); ++i)
      parameters[i] = &slots[parameterSlots[i]];
    allowDynamicShared(shape.dynamicSharedBytes);
    const CudaScope scope(loaded->context, CudaScope::Enqueue);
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
    const CudaScope scope(loaded->context, CudaScope::Query);
    int blocks = 0;
    CUJIT_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
                 static_cast<int>(blockThreads), dynamicSharedBytes);
    return static_cast<uint64_t>(blocks) * multiprocessors;
  }

  void preferCarveout(int percent) override { setAttribute(PreferredCarveout, percent); }

  Handle module() const override { return loaded->library; }

private:
  unsigned attribute(FunctionAttribute which) const {
    int value = 0;
    CUJIT_DRIVER(cuFuncGetAttribute, &value, which, function);
    return value;
  }

  void setAttribute(FunctionAttribute which, int value) {
    const CudaScope scope(loaded->context, CudaScope::Query);
    CUJIT_DRIVER(cuFuncSetAttribute, function, which, value);
  }

  /// Past 48 KiB a kernel has to ask.
  void allowDynamicShared(uint32_t bytes) {
    if (bytes <= dynamicSharedLimit)
      return;
    setAttribute(MaxDynamicSharedSize, static_cast<int>(bytes));
    dynamicSharedLimit = bytes;
  }

  std::shared_ptr<const Module> loaded;
  Handle function = 0;
  std::vector<uint32_t> parameterSlots;
  int multiprocessors;
  bool isCooperative;
  uint32_t dynamicSharedLimit = 0;
};

/// These came with CUDA 12.4, so they are not among the functions that every driver must have.
struct Reflection {
  Reflection() {
    const SharedLibrary library(driver().path);
    library.bind(countFunctions, "cuModuleGetFunctionCount");
    library.bind(listFunctions, "cuModuleEnumerateFunctions");
    library.bind(loadFunction, "cuFuncLoad");
    library.bind(nameOf, "cuFuncGetName");
    library.bind(describeParameter, "cuFuncGetParamInfo");
  }

  Status (*countFunctions)(unsigned*, Handle) = nullptr;
  Status (*listFunctions)(Handle*, unsigned, Handle) = nullptr;
  Status (*loadFunction)(Handle) = nullptr;
  Status (*nameOf)(const char**, Handle) = nullptr;
  Status (*describeParameter)(Handle, size_t, size_t*, size_t*) = nullptr;
};

class CudaModule final : public ForeignModule {
public:
  CudaModule(std::shared_ptr<const Module> module, int multiprocessors)
      : loaded(std::move(module)), multiprocessors(multiprocessors) {}

  std::map<std::string, std::vector<uint32_t>> entries() const override {
    const Reflection api;
    const CudaScope scope(loaded->context, CudaScope::Blocking);
    unsigned count = 0;
    check(api.countFunctions(&count, loaded->handle), "cuModuleGetFunctionCount");
    std::vector<Handle> functions(count);
    if (count != 0)
      check(api.listFunctions(functions.data(), count, loaded->handle),
            "cuModuleEnumerateFunctions");
    std::map<std::string, std::vector<uint32_t>> found;
    for (const Handle function : functions) {
      const char* name = nullptr;
      check(api.loadFunction(function), "cuFuncLoad");
      check(api.nameOf(&name, function), "cuFuncGetName");
      std::vector<uint32_t>& sizes = found[name];
      size_t offset = 0;
      size_t size = 0;
      while (api.describeParameter(function, sizes.size(), &offset, &size) == status::success)
        sizes.push_back(static_cast<uint32_t>(size));
    }
    return found;
  }

  std::unique_ptr<Kernel> kernel(const compiler::Executable& layout) const override {
    const CudaScope scope(loaded->context, CudaScope::Blocking);
    return std::make_unique<CudaKernel>(loaded, multiprocessors, layout);
  }

private:
  std::shared_ptr<const Module> loaded;
  int multiprocessors;
};

} // namespace

std::unique_ptr<Kernel> loadCudaKernel(Handle context, int multiprocessors,
                                       const compiler::Executable& code) {
  const CudaScope scope(context, CudaScope::Blocking);
  return std::make_unique<CudaKernel>(std::make_shared<Module>(context, code.cubin),
                                      multiprocessors, code);
}

std::unique_ptr<ForeignModule> loadCudaModule(Handle context, int multiprocessors,
                                              const std::string& image) {
  const CudaScope scope(context, CudaScope::Blocking);
  // The setup callbacks of linked code look its globals up in a library. Text is loaded as a
  // module, which gives the assembler's log.
  const bool isCubin = image.starts_with("\177ELF");
  return std::make_unique<CudaModule>(std::make_shared<Module>(context, image, isCubin),
                                      multiprocessors);
}

} // namespace cujit::runtime
