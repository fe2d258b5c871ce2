// Unrolls loops whose trip count is known: short ones wholly, which turns their indices into
// constants, and long ones fourfold, which lets neighbouring loads become one wide load. A loop
// that can run at most once, as a grid-stride loop under a large grid, becomes a branch.
#pragma once

#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace cujit::passes {

enum class Unrolling : uint8_t { WithoutGrowth, Freely };

/// Returns how many loops it unrolled.
unsigned unrollLoops(FunctionPointer& function, const Ranges& ranges, Unrolling how);

} // namespace cujit::passes
