#include "nvvm/backend.h"
#include "nvvm/float_flags.h"
#include "nvvm/frame_table.h"
#include "nvvm/toolchain.h"
#include "support/error.h"
#include "support/shared_library.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::nvvm {
namespace {

struct LinkerState;
using Handle = LinkerState*;
using Version = std::pair<unsigned, unsigned>;

struct JitLink {
  JitLink();

  /// The newest PTX that this release reads.
  Version newestPtx() const {
    return {version.first - 4,
            version.second - (version.first == 12 && version.second > 5 ? 1 : 0)};
  }

  int (*create)(Handle*, uint32_t, const char* const*) = nullptr;
  int (*destroy)(Handle*) = nullptr;
  int (*addData)(Handle, int, const void*, size_t, const char*) = nullptr;
  int (*complete)(Handle) = nullptr;
  int (*cubinSize)(Handle, size_t*) = nullptr;
  int (*cubin)(Handle, char*) = nullptr;
  int (*ptxSize)(Handle, size_t*) = nullptr;
  int (*ptx)(Handle, char*) = nullptr;
  int (*errorLogSize)(Handle, size_t*) = nullptr;
  int (*errorLog)(Handle, char*) = nullptr;
  int (*infoLogSize)(Handle, size_t*) = nullptr;
  int (*infoLog)(Handle, char*) = nullptr;
  std::string path;
  Version version{12, 0};
};

/// Each link takes and frees about 4 MiB. glibc would hand that back to the system and fault it in
/// again, which is a quarter of a small link's time, unless a larger block has been freed before.
void keepHeapBetweenLinks() {
  void* volatile block = std::malloc(size_t{16} << 20U); // NOLINT(*-no-malloc)
  std::free(block);                                      // NOLINT(*-no-malloc)
}

JitLink::JitLink() : path(findToolchain().linker) {
  if (path.empty())
    throwMissing("nvJitLink");
  const SharedLibrary library(path);
  if (!library)
    throwMissing("nvJitLink", library.error());
  // This function, and names without a version, came in CUDA 12.3.
  using GetVersion = int(unsigned*, unsigned*);
  if (auto* getVersion = reinterpret_cast<GetVersion*>(library.find("nvJitLinkVersion")))
    getVersion(&version.first, &version.second);
  const auto bind = [&](auto& function, const char* name) {
    library.bind(function, concat("__nvJitLink", name, "_", version.first, "_0").c_str());
  };
  bind(create, "Create");
  bind(destroy, "Destroy");
  bind(addData, "AddData");
  bind(complete, "Complete");
  bind(cubinSize, "GetLinkedCubinSize");
  bind(cubin, "GetLinkedCubin");
  bind(ptxSize, "GetLinkedPtxSize");
  bind(ptx, "GetLinkedPtx");
  bind(errorLogSize, "GetErrorLogSize");
  bind(errorLog, "GetErrorLog");
  bind(infoLogSize, "GetInfoLogSize");
  bind(infoLog, "GetInfoLog");
  keepHeapBetweenLinks();
}

const JitLink& jitLink() {
  static const JitLink& loaded = *new JitLink;
  return loaded;
}

/// nvJitLinkInputType
int inputType(InputKind kind) {
  switch (kind) {
  case InputKind::Cubin: return 1;
  case InputKind::Ptx: return 2;
  case InputKind::LtoIr: return 3;
  case InputKind::Fatbin: return 4;
  case InputKind::Object: return 5;
  default: return 6;
  }
}

/// The number after `.version`, and its text.
std::pair<Version, llvm::StringRef> statedVersion(llvm::StringRef ptx) {
  const llvm::StringRef text = ptx.split("\n.version ").second.take_while([](char letter) {
    return letter == '.' || llvm::isDigit(letter);
  });
  const auto [major, minor] = text.split('.');
  Version stated;
  if (major.getAsInteger(10, stated.first) || minor.getAsInteger(10, stated.second))
    return {};
  return {stated, text};
}

/// libNVVM stamps PTX with its own version whatever the code needs, and an older nvJitLink refuses
/// that. With the stamp lowered, it refuses only instructions that it really does not have.
bool capVersion(std::string& ptx, Version newest) {
  const auto [stated, text] = statedVersion(ptx);
  if (stated <= newest)
    return false;
  ptx.replace(static_cast<size_t>(text.data() - ptx.data()), text.size(),
              concat(newest.first, ".", newest.second));
  return true;
}

class Link {
public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    if (handle)
      api.destroy(&handle);
  }

  void start(const std::vector<std::string>& flags) {
    std::vector<const char*> pointers;
    for (const std::string& flag : flags)
      pointers.push_back(flag.c_str());
    // The flags are cujit's own, so a refusal means that the architecture is unknown.
    mayBeTooOld = true;
    check(api.create(&handle, static_cast<uint32_t>(pointers.size()), pointers.data()));
    mayBeTooOld = false;
  }

  void add(const LinkInput& input) {
    std::string data = input.data;
    if (input.kind == InputKind::Ptx)
      mayBeTooOld |= capVersion(data, api.newestPtx());
    mayBeTooOld |= input.kind == InputKind::LtoIr;
    check(api.addData(handle, inputType(input.kind), data.data(), data.size(), input.name.c_str()));
  }

  Cubin finish() {
    check(api.complete(handle));
    Cubin linked{read(api.cubinSize, api.cubin), log(api.infoLogSize, api.infoLog)};
    // Some releases report an undefined symbol only in the log.
    if (log(api.errorLogSize, api.errorLog).find("error") != std::string::npos)
      check(-1);
    return linked;
  }

  std::string finishAsPtx() {
    check(api.complete(handle));
    return log(api.ptxSize, api.ptx) + "\n";
  }

private:
  using GetSize = int(Handle, size_t*);
  using Get = int(Handle, char*);

  std::string read(GetSize* getSize, Get* get) const {
    size_t size = 0;
    if (!handle || getSize(handle, &size) != 0 || size == 0)
      return "";
    std::string bytes(size, '\0');
    get(handle, bytes.data());
    return bytes;
  }

  std::string log(GetSize* getSize, Get* get) const {
    return llvm::StringRef(read(getSize, get)).rtrim('\0').trim().str();
  }

  void check(int status) const {
    if (status == 0)
      return;
    std::string message = log(api.errorLogSize, api.errorLog);
    if (message.empty())
      message = concat("nvJitLink failed with status ", status, ".");
    if (const llvm::StringRef text = message;
        text.contains_insensitive("undefined reference") || text.contains("Unresolved extern"))
      message +=
          "\nGive the code that defines it as `link=`. In CUDA C++, declare it `extern \"C\"`.";
    else if (mayBeTooOld)
      message +=
          concat("\nThis is nvJitLink ", api.version.first, ".", api.version.second, " (", api.path,
                 "). If the code or the GPU is newer, run `pip install --upgrade "
                 "nvidia-nvjitlink",
                 api.version.first == 12 ? "-cu12" : "", "`.");
    throw Error("LinkerError", message);
  }

  const JitLink& api = jitLink();
  Handle handle = nullptr;
  bool mayBeTooOld = false;
};

std::vector<std::string> flagsFor(llvm::ArrayRef<LinkInput> inputs, const ir::Options& options,
                                  Architecture architecture, bool wantLog) {
  std::vector<std::string> flags{concat("-arch=sm_", nameOf(architecture))};
  const auto addIf = [&](bool condition, std::string flag) {
    if (condition)
      flags.push_back(std::move(flag));
  };
  const bool hasLtoIr =
      llvm::any_of(inputs, [](const LinkInput& input) { return input.kind == InputKind::LtoIr; });
  // cujit has its own cache, and nvJitLink's would load the driver and write files as well.
  addIf(jitLink().version >= Version{12, 6}, "-no-cache");
  addIf(options.maxRegisters != 0, concat("-maxrregcount=", options.maxRegisters));
  addIf(options.effort == ir::Effort::Minimal, "-O0");
  addIf(options.debug, "-g");
  addIf(options.lineinfo && !options.debug, "-lineinfo");
  addIf(hasLtoIr, "-lto");
  if (hasLtoIr)
    llvm::append_range(flags, floatFlags(options));
  addIf(wantLog, "-verbose");
  return flags;
}

} // namespace

bool canLinkOwnLtoIr() {
  static const bool isAble = [] {
    // Nothing but its output tells which release libNVVM is.
    constexpr const char* emptyModule =
        "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n"
        "target triple = \"nvptx64-nvidia-cuda\"\n!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n";
    const Version own = statedVersion(compileNvvmIr(emptyModule, {.optimize = false}, 75)).first;
    const Version newest = jitLink().newestPtx();
    return own.first == newest.first && own <= newest;
  }();
  return isAble;
}

Cubin link(llvm::ArrayRef<LinkInput> inputs, const ir::Options& options, Architecture architecture,
           bool wantLog) {
  Link linker;
  linker.start(flagsFor(inputs, options, architecture, wantLog));
  for (const LinkInput& input : inputs)
    linker.add(input);
  Cubin linked = linker.finish();
  if (options.debug)
    repairFrameTable(linked.image);
  return linked;
}

std::string linkToPtx(llvm::ArrayRef<LinkInput> inputs, const ir::Options& options,
                      Architecture architecture) {
  std::vector<std::string> flags = flagsFor(inputs, options, architecture, false);
  flags.emplace_back("-ptx");
  Link linker;
  linker.start(flags);
  for (const LinkInput& input : inputs)
    linker.add(input);
  return linker.finishAsPtx();
}

} // namespace cujit::nvvm
