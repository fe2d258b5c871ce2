// Text in kernels exists only to be printed or raised. An f-string is the internal value
// "text"(pieces...), and each of its replacement fields is "field"(value, format spec).
#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// `conversion` is "", "s", "r" or "a", and `spec` a string or no value.
Value formatValue(Context& context, const Value& value, const std::string& conversion,
                  const Value& spec);
Value joinText(Context& context, Arguments pieces);

/// The text of an exception made from these arguments.
Message messageOf(Context& context, Arguments arguments);

} // namespace cujit::builtins
