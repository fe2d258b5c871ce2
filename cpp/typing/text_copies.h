// NumPy's fixed-length bytes and text are values, but the IR holds one as an address. So the typer
// copies one wherever it is read or assigned, and no later store can change it.
#pragma once

#include "builtins/context.h"

namespace cujit::typing {

bool holdsCharacters(TypeRef type);

/// The same value, with each character sequence in it copied to a new local buffer.
builtins::Value withOwnCharacters(builtins::Context& context, const builtins::Value& value);

} // namespace cujit::typing
