#pragma once

#include "codegen/target.h"

namespace cujit::nvvm {

/// Lowers a Barrier, Warp, GridSync, Fence or Sleep.
llvm::Value* lowerSynchronization(codegen::Builder& builder, const ir::Inst& inst,
                                  codegen::Values operands);

} // namespace cujit::nvvm
