// Where `a * b + c` is rounded once is settled here, per Python function and before any inlining or
// specialisation, so that every variant of a kernel on every target gives the same bits.
#pragma once

#include "builtins/context.h"

namespace cujit::typing {

/// Fuses each product whose only use is a sum or a difference; of two such products, the left.
/// Also replaces the copies of constants that carried traits.
void fuseMultiplyAdds(builtins::Context& context);

} // namespace cujit::typing
