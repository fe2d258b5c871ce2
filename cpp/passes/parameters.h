// Gives functions their final parameters. Until here, code reads launch slots with Hidden.
#pragma once

#include "passes/facts.h"
#include "passes/rewrite.h"

namespace cujit::passes {

/// The root takes just the slots that the module reads, and the result lists them in order.
std::vector<uint32_t> passUsedSlots(ir::Module& module);

/// The root takes its arguments as Numba lays them out, and then the address of each captured array
/// that it uses.
void passAsNumba(ir::Module& module, SlotLayout layout);

/// As passAsNumba, but an array is only its address, its extents and, unless it is contiguous, its
/// strides.
void passPlainly(ir::Module& module, SlotLayout layout);

} // namespace cujit::passes
