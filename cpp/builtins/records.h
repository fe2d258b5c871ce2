#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// A record's field, or that field of a whole array of records. No value if there is none.
Value readField(Context& context, const Value& object, const std::string& name);

/// False if there is no such field.
bool writeField(Context& context, const Value& object, const std::string& name, const Value& value);

} // namespace cujit::builtins
