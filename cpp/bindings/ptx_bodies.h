// The CPU has no linker for GPU code, so there a linked function gets a body of inline PTX.
#pragma once

#include "compiler/program.h"

namespace cujit::bindings {

/// A copy of the program in which no function is external. `define` takes a symbol, the sizes of
/// its parameters and whether it has a result, and gives the text and the size of its frame.
std::shared_ptr<compiler::Program> withPtxBodies(const compiler::Program& program,
                                                 const py::function& define);

} // namespace cujit::bindings
