#pragma once

#include "codegen/target.h"
#include "nvvm/backend.h"

namespace cujit::nvvm {

/// The GPU's own instruction for a float operation, or null where the common lowering does as well.
llvm::Value* lowerFloatOperation(codegen::Builder& builder, const ir::Inst& inst,
                                 codegen::Values operands, Architecture architecture);

/// The libdevice function that a Math instruction calls.
std::string libdeviceSymbol(const ir::Inst& math);

} // namespace cujit::nvvm
