// Tells gdb about code as it is made, through the interface that it watches in any JIT.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <memory>

namespace cujit::cpu {

/// `object` is an ELF file whose function `symbol` has been loaded at `address`. The debugger knows
/// of it until the result is destroyed.
std::shared_ptr<void> announceToDebugger(std::string object, llvm::StringRef symbol,
                                         uint64_t address);

} // namespace cujit::cpu
