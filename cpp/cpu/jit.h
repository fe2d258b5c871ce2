// From LLVM IR to machine code in this process.
#pragma once

#include "cpu/code.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace cujit::cpu {

enum class Tier : uint8_t { Quick, Optimized };

/// For this processor. One machine serves one thread at a time.
std::unique_ptr<llvm::TargetMachine> hostMachine(Tier tier);

/// Sets the module's triple and data layout.
void targetHost(llvm::Module& module);

/// Throws InternalError for IR on which LLVM's passes might crash.
void verify(const llvm::Module& module);

/// Compiles and links a module that defines one of the entries in abi.h.
Code load(llvm::Module& module, llvm::TargetMachine& machine);

} // namespace cujit::cpu
