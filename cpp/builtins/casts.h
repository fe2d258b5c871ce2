// Turns values into other types, and reads those known while compiling.
#pragma once

#include "builtins/context.h"

#include <optional>

namespace cujit::builtins {

/// As an array store does: numbers truncate or round silently. Fails where there is no conversion.
Value convert(Context& context, const Value& value, TypeRef type);

/// The arguments, converted to the first of the best-fitting signatures; empty if none fits. A weak
/// literal first takes the type of the other arguments.
Values convertToBest(Context& context, Arguments arguments,
                     llvm::ArrayRef<std::vector<TypeRef>> signatures);

/// The same arguments, with each weak literal in the type of the others, as in NumPy 2.
Values adaptWeakLiterals(Context& context, Arguments arguments);

/// The value inside an optional one, which raises if it is None, and an IntEnum member's integer.
/// Anything else is returned as it is.
Value unwrap(Context& context, const Value& value);

/// An integer of any type, from an integer, an IntEnum member or a Whole float; else no value.
Value asInteger(Context& context, const Value& value);

/// `bool(value)`.
ir::Inst* truth(Context& context, const Value& value);

Value zeroOf(Context& context, TypeRef type);
/// The two have one type.
Value selectValue(Context& context, ir::Inst* condition, const Value& ifTrue, const Value& ifFalse);

std::optional<int64_t> constantInteger(const Value& value);
/// `what` names the value in the error, as in "the number of dimensions".
int64_t requireConstantInteger(Context& context, const Value& value, const std::string& what);
std::optional<std::string> constantString(const Value& value);
/// The Python object equal to a number, string, None or tuple known while compiling; else null.
py::object constantObject(const Value& value);

} // namespace cujit::builtins
