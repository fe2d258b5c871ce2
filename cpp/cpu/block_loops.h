#pragma once

#include "cpu/simd/plan.h"

namespace cujit::cpu {

/// Adds the BlocksEntry: loops that call the plan's group function, or else `thread`. A kernel with
/// barriers needs a group function.
void addBlocksEntry(llvm::Function& thread, const simd::Plan& plan, const Traits& traits);

} // namespace cujit::cpu
