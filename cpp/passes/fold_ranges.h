// Removes what ranges prove needless: index wraparound, the sign fix-ups of floor division, guards
// against overflow and zero, clamps, and checks that cannot fail.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

/// Returns how many operations it decided. It leaves constant branches for simplify.
unsigned foldRanges(Function& function, const Ranges& ranges);

} // namespace cujit::passes
