// A GPU thread that overflows its stack takes the whole context with it. So recursion gets a fixed
// allowance, which it measures itself against, and the runtime makes the stack large enough.
#pragma once

#include "codegen/target.h"
#include "ir/options.h"

namespace cujit::nvvm {

/// Called in the kernel: the low bits of the address at which the allowance ends.
llvm::Value* findStackEnd(codegen::Builder& builder, const ir::Module& module,
                          const ir::Options& options);

/// The bytes between the current function's frame and that end, or 0 if it is past it.
llvm::Value* roomAbove(codegen::Builder& builder, llvm::Value* stackEnd);

} // namespace cujit::nvvm
