// Facts about the functions of Python's `operator` module, by name.
#pragma once

#include "types/type.h"

namespace cujit::typing {

/// "add" for "iadd". Other names are returned as they are.
std::string plainFormOf(const std::string& name);

/// As in "int32 + none", for a name such as "operator.add". Empty for other builtins.
std::string describeOperation(const std::string& name, TypeList operands);

/// Whether the builtin gives a whole number when its arguments are whole numbers.
bool keepsWholeNumbers(const std::string& name);

} // namespace cujit::typing
