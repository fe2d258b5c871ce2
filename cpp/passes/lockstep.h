// Runs a tile of logical threads in one physical thread, an instruction at a time. That is an order
// that the GPU could have chosen too. Their loads are then in flight together, what they have in
// common is computed and loaded once, and each keeps its own sequence of arithmetic.
#pragma once

#include "passes/divergence.h"
#include "passes/rewrite.h"

namespace cujit::passes {

/// `coordinates` has three for each thread, in rows of `width` threads along the first rank.
void runInLockstep(Builder& builder, const Function& thread, const Divergence& divergence,
                   llvm::ArrayRef<Insts> coordinates, size_t width);

} // namespace cujit::passes
