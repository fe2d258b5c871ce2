// Lets the CPU run inline PTX. Each instruction becomes the IR's own primitives, so it is optimised
// and checked like any other code, and the CPU target need not know about PTX.
#pragma once

#include "ir/ir.h"

namespace cujit::passes {

/// Run it after inlining, since a carry can pass from one device function to the next. Throws
/// TypingError for PTX that is malformed or has no translation.
void translatePtx(ir::Module& module);

} // namespace cujit::passes
