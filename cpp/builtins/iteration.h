// A `for` loop walks a sequence with a cursor. Neither changes in place, so both are SSA values.
#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// Whether `iterate` is worth trying.
bool isIterable(const Value& value);

/// The sequence that the other functions take.
Value iterate(Context& context, const Value& iterable);
Value firstCursor(Context& context, const Value& sequence);
ir::Inst* hasItem(Context& context, const Value& sequence, const Value& cursor);
/// This and nextCursor may run only where hasItem held.
Value currentItem(Context& context, const Value& sequence, const Value& cursor);
Value nextCursor(Context& context, const Value& sequence, const Value& cursor);

/// Whether the loop's body has to be typed once for each item.
bool needsUnrolling(const Value& sequence);

/// The items of an iterable whose length is known while compiling.
Values itemsOf(Context& context, const Value& iterable);

/// How many values there are from `start` up to or down to `stop`. All are signed I64.
ir::Inst* rangeLength(Context& context, ir::Inst* start, ir::Inst* stop, ir::Inst* step);

/// A loop is unrolled, and a sequence spread out, to this many items at most.
constexpr size_t mostUnrolledItems = 4096;

} // namespace cujit::builtins
