// Writes each address as array + variable part + constant. Neighbouring accesses then share all but
// the constant, equal ones are seen to be equal, and aligned runs of them become wide accesses.
#pragma once

#include "passes/control_flow.h"
#include "passes/facts.h"

namespace cujit::passes {

/// Returns how many addresses had a constant to split off. It leaves duplicates for simplify.
unsigned splitAddresses(Function& function);

/// Raises each access's alignment to what can be proved. Returns how many it raised.
unsigned raiseAlignments(Function& function, const Facts& facts);

} // namespace cujit::passes
