// Work on whole arrays: broadcasting, and assignment to every element.
#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// An integer or a tuple of them, as I64s.
ir::Insts extentsOf(Context& context, const Value& shape);

/// `target[...] = value`, for a scalar, a tuple or an array. As in NumPy, the value is broadcast,
/// and may share memory with the target.
void assignToArray(Context& context, const Value& target, const Value& value);

} // namespace cujit::builtins
