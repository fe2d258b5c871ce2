// Python's integers are 64 bits wide and a GPU's are 32. Where ranges prove that an operation's
// operands and result fit 32 bits, it is done in those, which for a division is ten times quicker.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

/// Returns how many operations it narrowed. It leaves pairs of conversions for simplify.
unsigned narrowIntegers(Function& function, const Ranges& ranges);

} // namespace cujit::passes
