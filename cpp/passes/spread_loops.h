// A grid-stride loop whose iterations do not depend on each other is a longer axis in disguise.
// Giving each iteration a logical thread of its own fills the GPU whatever the grid was, and lets
// neighbouring iterations share a tile.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

/// Looks for a loop that holds all that a logical thread does, starts at one of its coordinates and
/// steps by that axis's length. The arrays must not overlap. If there is one, the loop now runs at
/// most once, and the result is the axis's new length, which is at most `longest`.
std::optional<int64_t> spreadLoop(Function& thread, const Ranges& ranges, unsigned axis,
                                  int64_t length, int64_t longest);

} // namespace cujit::passes
