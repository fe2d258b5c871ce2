#pragma once

#include "ir/op.h"

#include <llvm/IR/Instruction.h>

namespace cujit::codegen {

/// Tells LLVM the range that CUDA's launch limits give to the load or call that reads a register.
void addRange(llvm::Instruction& read, ir::SpecialRegister special);

} // namespace cujit::codegen
