// The one lowering from cujit's IR to LLVM's. It runs no optimisation and folds no constants, so
// that the NVVM writer meets only the constructs that are made here and in its target.
#pragma once

#include "codegen/target.h"
#include "ir/options.h"

namespace cujit::codegen {

/// Adds the root and all that it calls to `into`, and returns the root. The other functions are
/// internal. `module` has no Check and no Hidden instruction.
llvm::Function* lowerModule(const ir::Module& module, const ir::Options& options, Target& target,
                            llvm::Module& into);

} // namespace cujit::codegen
