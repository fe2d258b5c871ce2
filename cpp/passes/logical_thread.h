// A kernel whose threads never work together is just a function of a thread's place in the grid.
// Any physical thread can then run it, for any number of logical threads.
#pragma once

#include "passes/facts.h"
#include "passes/rewrite.h"

namespace cujit::passes {

/// False for a kernel with barriers, warp operations, shared memory, fences, grid syncs, polling,
/// an atomic's result, printing, inline PTX or calls.
bool areThreadsIndependent(const ir::Module& module);

/// The root as a function of three I64 coordinates, as cuda.grid(3) gives them. It has one Return,
/// which a thread that raised reaches too.
FunctionPointer extractLogicalThread(const Function& root, const Facts& facts);

/// A dimension of the logical grid or block, as an I64.
Inst* readShape(Builder& builder, const Facts& facts, uint32_t slot);

/// Copies a logical thread's code to the builder's place, and continues after it.
void runLogicalThread(Builder& builder, const Function& thread, llvm::ArrayRef<Inst*> coordinates);

} // namespace cujit::passes
