// The clean-up that other passes rely on: it folds constants and branches, computes each pure value
// once, and drops trivial phis and code whose result nobody uses.
#pragma once

#include "passes/rewrite.h"

namespace cujit::passes {

void simplify(FunctionPointer& function);

void removeDeadCode(Function& function);

} // namespace cujit::passes
