#pragma once

#include "ir/options.h"
#include "nvvm/backend.h"
#include "typing/typed_program.h"

namespace cujit::compiler {

/// A function typed for one signature, with its globals and callees frozen. All code for that
/// signature derives from it. Destroy it with the GIL held.
struct Program : typing::TypedProgram {
  ir::Options options;
  std::vector<nvvm::LinkInput> linkInputs;
};

} // namespace cujit::compiler
