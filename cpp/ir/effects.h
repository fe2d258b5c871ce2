#pragma once

#include "ir/ir.h"

namespace cujit::ir {

/// For each of the module's functions, the Effect bits of its body and of all that it calls. An
/// external function may do anything.
std::vector<unsigned> functionEffects(const Module& module);

/// Whether any function has an instruction with this op.
bool uses(const Module& module, Op op);

} // namespace cujit::ir
