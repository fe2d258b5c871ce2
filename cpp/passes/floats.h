// Numba's rules promote much float32 arithmetic to float64, and a GPU converts between the two
// slowly. This pass stays in float32, or avoids the conversion, wherever the bits come out the
// same.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

bool usesFloat64(const Function& function);

/// Returns how many operations it replaced.
unsigned cheapenFloats(Function& function, const Ranges& ranges);

/// Converts 32-bit integers to float64 with a subtraction, which has four times the throughput.
unsigned convertBySubtraction(Function& function, const Ranges& ranges);

} // namespace cujit::passes
