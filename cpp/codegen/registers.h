#pragma once

#include "ir/ir.h"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/Instruction.h>

namespace cujit::codegen {

/// Whether any function reads StackRoom, as recursive ones do.
bool measuresStack(const ir::Module& module);

/// What CUDA's launch limits allow.
llvm::ConstantRange rangeOf(ir::SpecialRegister special);

/// Tells LLVM that range for the load or call that reads the register.
void addRange(llvm::Instruction& read, ir::SpecialRegister special);

} // namespace cujit::codegen
