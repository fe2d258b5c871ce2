// A debugger's `next` stops where a row of the line table begins, and only if it arrives there from
// another line. This shapes unoptimised code so that those stops are the lines that Python runs.
#pragma once

#include <llvm/IR/Function.h>

namespace cujit::codegen {

void shapeForStepping(llvm::Function& function);

} // namespace cujit::codegen
