// Decides whether a kernel's threads run in the lanes of vectors, and which threads share one.
#pragma once

#include "cpu/traits.h"
#include "support/launch_shape.h"

#include <llvm/IR/Function.h>

namespace cujit::cpu::simd {

struct Plan {
  /// Null if threads had better run one by one, or have to.
  llvm::Function* group = nullptr;
  unsigned axis = 0;
  unsigned width = 1;
  /// Neighbouring threads touch memory that is far apart, so a block does best by itself.
  bool scatters = false;
};

/// `thread` is an optimised ThreadEntry in simplified and loop-closed form, without switches.
/// `vectorBits` is the width of the processor's masked vectors, or 0.
Plan planGroups(llvm::Function& thread, const Traits& traits, const Dim3& block,
                unsigned vectorBits);

} // namespace cujit::cpu::simd
