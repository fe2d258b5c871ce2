// The functions through which the runtime enters a kernel.
#pragma once

#include <llvm/IR/Function.h>

namespace cujit::cpu {

/// Adds the ThreadEntry, which reads the kernel's parameter i from slot `parameterSlots[i]`.
llvm::Function* addThreadEntry(llvm::Function& kernel, llvm::ArrayRef<uint32_t> parameterSlots);

} // namespace cujit::cpu
