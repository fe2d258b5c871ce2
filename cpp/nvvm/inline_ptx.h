// Hands the template of `cuda.inline_ptx` to libNVVM.
#pragma once

#include "codegen/target.h"

namespace cujit::nvvm {

codegen::Results lowerInlinePtx(codegen::Builder& builder, const ir::Inst& inst,
                                codegen::Values operands);

} // namespace cujit::nvvm
