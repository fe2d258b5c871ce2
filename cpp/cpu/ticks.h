#pragma once

#include <llvm/IR/Function.h>

namespace cujit::cpu {

/// Whether the loop with this header is known to end soon.
using IsShortLoop = llvm::function_ref<bool(const llvm::BasicBlock&)>;

/// Makes loops call the runtime every few thousand rounds, so that they can be interrupted. This
/// comes after optimisation, which such calls would hinder.
void insertTicks(llvm::Function& function, IsShortLoop isShort);

} // namespace cujit::cpu
