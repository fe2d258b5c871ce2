// Copying one array to another asks at run time whether they overlap, and has a long path for when
// they do. Most copies are between arrays that cannot, and answering here removes that path.
#pragma once

#include "passes/control_flow.h"

namespace cujit::passes {

/// Folds each MayAlias between separate memory, and returns how many there were. `isDisjoint` says
/// that the launch's written arrays overlap no other.
unsigned separateArrays(Function& function, llvm::ArrayRef<ir::Buffer> buffers, bool isDisjoint);

} // namespace cujit::passes
