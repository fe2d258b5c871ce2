// Types one function by walking its blocks in order, emitting IR on the way.
//
// A loop's variables are assumed to keep the types that they enter with. When a back edge brings a
// wider type, the assumption is widened, and the function is walked again once its loops have
// settled. A mistake only abandons its path, and is reported if it survives a walk in which no
// assumption changed.
#pragma once

#include "typing/program_typer.h"

namespace cujit::typing {

/// Also sets the instance's result. Throws TypingError.
std::unique_ptr<ir::Function> typeFunction(ProgramTyper& typer, Instance& instance);

} // namespace cujit::typing
