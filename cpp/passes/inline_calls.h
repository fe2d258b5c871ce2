// Puts callees into their callers, so that every later pass sees a whole kernel at once. Recursive
// and external functions stay calls, and so does a large function with many callers, which keeps
// the code in proportion to the program.
#pragma once

#include "passes/facts.h"
#include "passes/rewrite.h"

namespace cujit::passes {

/// Gives a module of only the functions and buffers in use. Its root has no parameters: it reads
/// its arguments from their slots, with Hidden. With `keepsCalls`, only library routines go inline.
ir::Module inlineCalls(const ir::Module& module, SlotLayout layout, bool keepsCalls);

} // namespace cujit::passes
