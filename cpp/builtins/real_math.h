#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// Calls the libdevice function that suits the operands, which have one floating type. `name` is
/// that of the float64 function. The 16-bit types go through float32.
Value realFunction(Context& context, const std::string& name, Arguments operands);

} // namespace cujit::builtins
