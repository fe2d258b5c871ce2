#include "nvvm/backend.h"
#include "nvvm/float_flags.h"
#include "nvvm/toolchain.h"
#include "support/error.h"
#include "support/shared_library.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MemoryBuffer.h>

namespace cujit::nvvm {
namespace {

struct ProgramState;
using Handle = ProgramState*;

constexpr int invalidOption = 7;

struct Nvvm {
  Nvvm();

  int (*createProgram)(Handle*) = nullptr;
  int (*destroyProgram)(Handle*) = nullptr;
  int (*addModule)(Handle, const char*, size_t, const char*) = nullptr;
  int (*lazyAddModule)(Handle, const char*, size_t, const char*) = nullptr;
  int (*compileProgram)(Handle, int, const char* const*) = nullptr;
  int (*resultSize)(Handle, size_t*) = nullptr;
  int (*result)(Handle, char*) = nullptr;
  int (*logSize)(Handle, size_t*) = nullptr;
  int (*log)(Handle, char*) = nullptr;
  const char* (*errorString)(int) = nullptr;
  std::string path;
  std::unique_ptr<llvm::MemoryBuffer> libdevice;
};

Nvvm::Nvvm() {
  const Toolchain toolchain = findToolchain();
  path = toolchain.nvvm;
  if (path.empty())
    throwMissing("libNVVM");
  const SharedLibrary library(path);
  if (!library)
    throwMissing("libNVVM", library.error());
  library.bind(createProgram, "nvvmCreateProgram");
  library.bind(destroyProgram, "nvvmDestroyProgram");
  library.bind(addModule, "nvvmAddModuleToProgram");
  library.bind(lazyAddModule, "nvvmLazyAddModuleToProgram");
  library.bind(compileProgram, "nvvmCompileProgram");
  library.bind(resultSize, "nvvmGetCompiledResultSize");
  library.bind(result, "nvvmGetCompiledResult");
  library.bind(logSize, "nvvmGetProgramLogSize");
  library.bind(log, "nvvmGetProgramLog");
  library.bind(errorString, "nvvmGetErrorString");
  auto file = llvm::MemoryBuffer::getFile(toolchain.libdevice, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    throwMissing("libdevice", file.getError().message());
  libdevice = std::move(*file);
}

const Nvvm& nvvm() {
  static const Nvvm& loaded = *new Nvvm;
  return loaded;
}

class Compilation {
public:
  Compilation() { check(api.createProgram(&handle)); }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() { api.destroyProgram(&handle); }

  void add(const std::string& text) {
    check(api.addModule(handle, text.data(), text.size(), "cujit"));
    // Even lazily, libdevice costs a third as much as a small kernel.
    if (text.find("@__nv_") != std::string::npos)
      check(api.lazyAddModule(handle, api.libdevice->getBufferStart(),
                              api.libdevice->getBufferSize(), "libdevice"));
  }

  std::string compile(const std::vector<std::string>& flags) {
    std::vector<const char*> pointers;
    for (const std::string& flag : flags)
      pointers.push_back(flag.c_str());
    check(api.compileProgram(handle, static_cast<int>(pointers.size()), pointers.data()));
    return read(api.resultSize, api.result);
  }

private:
  std::string read(int (*getSize)(Handle, size_t*), int (*get)(Handle, char*)) const {
    size_t size = 0;
    getSize(handle, &size);
    std::string bytes(size, '\0');
    get(handle, bytes.data());
    return bytes;
  }

  void check(int status) const {
    if (status == 0)
      return;
    const std::string log = read(api.logSize, api.log);
    const bool lacksArchitecture =
        status == invalidOption && log.find("-arch") != std::string::npos;
    throw Error("NvvmError",
                concat(api.errorString(status), ": ", llvm::StringRef(log).rtrim('\0').trim().str(),
                       lacksArchitecture
                           ? concat("\n", api.path,
                                    " cannot compile for this GPU. CUDA 13 "
                                    "(`pip install 'cujit[cu13]'`) covers compute capability 7.5 "
                                    "and later; 7.0 needs CUDA 12 (`pip install 'cujit[cu12]'`).")
                           : ""));
  }

  const Nvvm& api = nvvm();
  Handle handle = nullptr;
};

std::vector<std::string> flagsFor(const ir::Options& options, Architecture architecture,
                                  Output output) {
  std::vector<std::string> flags{concat("-arch=compute_", nameOf(architecture))};
  llvm::append_range(flags, floatFlags(options));
  // libNVVM cannot keep full debug information through its optimiser.
  if (!options.optimize || options.debug || options.effort != ir::Effort::Full)
    flags.emplace_back("-opt=0");
  if (options.debug)
    flags.emplace_back("-g");
  if (output == Output::LtoIr)
    flags.emplace_back("-gen-lto");
  return flags;
}

} // namespace

std::string compileNvvmIr(const std::string& text, const ir::Options& options,
                          Architecture architecture, Output output) {
  Compilation compilation;
  compilation.add(text);
  std::string code = compilation.compile(flagsFor(options, architecture, output));
  if (output == Output::Ptx)
    code.resize(std::strlen(code.c_str()));
  return code;
}

} // namespace cujit::nvvm
