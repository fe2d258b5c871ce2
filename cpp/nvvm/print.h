#pragma once

#include "codegen/target.h"

namespace cujit::nvvm {

/// Whether some Print has more values than one call of the device's printf takes.
bool hasLongPrint(const ir::Module& module);

/// A long print becomes several calls. With `takeTurns`, a lock keeps other threads' output from
/// coming between them. `space` is the address space for the format.
void lowerPrint(codegen::Builder& builder, llvm::StringRef format, unsigned space,
                codegen::Values values, bool takeTurns);

} // namespace cujit::nvvm
