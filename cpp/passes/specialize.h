// Compiles in what a launch has pinned: extents, strides, integer arguments, the grid and the
// block.
#pragma once

#include "passes/control_flow.h"
#include "passes/facts.h"

namespace cujit::passes {

/// Returns how many values became constants.
unsigned specialize(Function& function, const Facts& facts);

ShapeLimits limitsOf(const Facts& facts);

} // namespace cujit::passes
