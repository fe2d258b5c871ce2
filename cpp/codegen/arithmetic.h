#pragma once

#include "codegen/target.h"

namespace cujit::codegen {

/// Lowers an instruction that computes a scalar from its operands alone, Math excepted.
llvm::Value* lowerArithmetic(Builder& builder, const ir::Inst& inst, Values operands);

} // namespace cujit::codegen
