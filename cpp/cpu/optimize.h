#pragma once

#include "cpu/code.h"
#include "cpu/traits.h"

namespace llvm {
class Module;
}

namespace cujit::cpu {

/// Optimises and loads a module that has a ThreadEntry. The code suits blocks of this shape best,
/// and is right for any.
Code compileOptimized(llvm::Module& module, const Traits& traits, const Dim3& block);

} // namespace cujit::cpu
