// The assembler ends each float32 division and square root with a branch to a routine for extreme
// operands, and moves nothing across it. A launch with few threads then waits out each in turn.
//
// This pass gives a run of them the assembler's own short sequences with no branches, and one test
// at the end, which redoes the run in the ordinary way if any operand was extreme.
#pragma once

#include "passes/rewrite.h"

namespace cujit::passes {

/// For a GPU only. Returns how many operations in loops now overlap.
unsigned overlapDivisions(FunctionPointer& function);

} // namespace cujit::passes
