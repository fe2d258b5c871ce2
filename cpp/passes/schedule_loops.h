// Two last touches to loops on a GPU, where a warp issues in order and memory is far away.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

/// Moves the read-only loads that every iteration of an innermost loop makes to the iteration's
/// start, past branches, stores and divisions, so that they are in flight together.
unsigned issueLoadsEarly(Function& function);

/// Keeps libNVVM from unrolling loops that are already long or that run only a few times, which
/// would cost compile time and registers for nothing.
void limitUnrolling(Function& function, const Ranges& ranges);

} // namespace cujit::passes
