// Recognises loops that step a cursor by a constant up or down to a fixed bound, as `range` does,
// and those that halve or double one between constants.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

struct CountedLoop {
  /// The header's phi. The header ends in a branch that stays in the loop while its test holds.
  const Inst* cursor;
  /// 0 if the cursor is halved or doubled.
  int64_t step;
  /// How often the test can hold.
  Range trips;
};

/// Whether only the header leads out of the loop.
bool hasOneExit(const Loop& loop, const ControlFlow& flow);

std::optional<CountedLoop> countLoop(const Loop& loop, const ControlFlow& flow,
                                     const Ranges& ranges);

} // namespace cujit::passes
