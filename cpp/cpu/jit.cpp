#include "cpu/jit.h"

#include "cpu/gdb_interface.h"
#include "cpu/runtime_calls.h"
#include "support/error.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>

#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif

namespace cujit::cpu {
namespace {

namespace orc = llvm::orc;

void require(llvm::Error error) {
  if (error)
    CUJIT_UNREACHABLE("LLVM's JIT failed: ", llvm::toString(std::move(error)));
}

template <typename T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  if constexpr (std::is_reference_v<T>)
    return *result;
  else
    return std::move(*result);
}

/// Each of these features takes with it all that build on it.
void limitVectors(orc::JITTargetMachineBuilder& builder) {
  const char* setting = std::getenv("CUJIT_CPU_VECTOR_BITS"); // NOLINT(concurrency-mt-unsafe)
  const std::string_view bits = setting ? setting : "";
  if (!bits.empty() && bits != "128" && bits != "256" && bits != "512")
    throw Error("ValueError",
                concat("CUJIT_CPU_VECTOR_BITS must be 128, 256 or 512, not '", bits, "'."));
  if (builder.getTargetTriple().isX86() && (bits == "128" || bits == "256"))
    builder.addFeatures({bits == "128" ? "-avx" : "-avx512f"});
}

const orc::JITTargetMachineBuilder& host() {
  static const auto& builder = *[] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    auto* detected =
        new orc::JITTargetMachineBuilder(require(orc::JITTargetMachineBuilder::detectHost()));
    limitVectors(*detected);
    detected->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
    detected->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return detected;
  }();
  return builder;
}

/// Never destroyed: kernels may outlive static objects.
orc::LLJIT& session() {
  static orc::LLJIT& jit = *require(orc::LLJITBuilder()
                                        .setJITTargetMachineBuilder(host())
                                        .setPlatformSetUp(orc::setUpInactivePlatform)
                                        .create())
                                .release();
  return jit;
}

std::shared_ptr<orc::JITDylib> newLibrary() {
  static std::atomic<uint64_t> count = 0;
  return {&require(session().createJITDylib(std::to_string(count++))), [](orc::JITDylib* library) {
            orc::ExecutionSession& execution = session().getExecutionSession();
            llvm::consumeError(execution.removeJITDylib(*library));
            execution.getSymbolStringPool()->clearDeadEntries();
          }};
}

orc::SymbolMap runtimeSymbols(const llvm::Module& module) {
  orc::SymbolMap found;
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() || function.use_empty() ||
        !function.getName().starts_with("cujit."))
      continue;
    void* address = findRuntimeFunction(function.getName());
    CUJIT_ASSERT(address, "the CPU target has no function ", function.getName().str());
    found[session().mangleAndIntern(function.getName())] = {orc::ExecutorAddr::fromPtr(address),
                                                            llvm::JITSymbolFlags::Exported |
                                                                llvm::JITSymbolFlags::Callable};
  }
  return found;
}

/// As if every value were spilled twice.
size_t boundFrames(const llvm::Module& module) {
  const llvm::DataLayout& layout = module.getDataLayout();
  size_t bytes = 0;
  for (const llvm::Function& function : module) {
    bytes += 256 + 16 * function.arg_size();
    for (const llvm::Instruction& inst : llvm::instructions(function)) {
      if (const auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&inst))
        bytes += layout.getTypeAllocSize(slot->getAllocatedType()) + slot->getAlign().value();
      if (inst.getType()->isSized())
        bytes += 2 * std::max<size_t>(layout.getTypeAllocSize(inst.getType()), 8);
      bytes += size_t{8} * inst.getNumOperands();
    }
  }
  return bytes;
}

} // namespace

std::unique_ptr<llvm::TargetMachine> hostMachine(Tier tier) {
  orc::JITTargetMachineBuilder builder = host();
  builder.setCodeGenOptLevel(tier == Tier::Quick ? llvm::CodeGenOptLevel::None
                                                 : llvm::CodeGenOptLevel::Default);
  return require(builder.createTargetMachine());
}

void targetHost(llvm::Module& module) {
  module.setDataLayout(session().getDataLayout());
#if LLVM_VERSION_MAJOR >= 21
  module.setTargetTriple(host().getTargetTriple());
#else
  module.setTargetTriple(host().getTargetTriple().str());
#endif
}

void verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream out(problems);
  CUJIT_ASSERT(!llvm::verifyModule(module, &out), "invalid LLVM IR: ", problems);
}

Code load(llvm::Module& module, llvm::TargetMachine& machine) {
  Code code{.frameBytes = boundFrames(module)};
  const bool runsBlocks = module.getFunction(symbols::blocksEntry) != nullptr;
  const std::shared_ptr<orc::JITDylib> library = newLibrary();
  if (orc::SymbolMap runtime = runtimeSymbols(module); !runtime.empty())
    require(library->define(orc::absoluteSymbols(std::move(runtime))));
  std::unique_ptr<llvm::MemoryBuffer> object = require(orc::SimpleCompiler(machine)(module));
  std::string debugObject = module.getNamedMetadata("llvm.dbg.cu") ? object->getBuffer().str() : "";
  require(session().addObjectFile(*library, std::move(object)));
  const char* symbol = runsBlocks ? symbols::blocksEntry : symbols::threadEntry;
  const orc::ExecutorAddr entry = require(session().lookup(*library, symbol));
  if (!debugObject.empty())
    code.announcement = announceToDebugger(std::move(debugObject), symbol, entry.getValue());
  if (runsBlocks)
    code.blocks = entry.toPtr<BlocksEntry*>();
  else
    code.thread = entry.toPtr<ThreadEntry*>();
  code.memory = library;
  return code;
}

} // namespace cujit::cpu
