#pragma once

#include "ir/ir.h"

namespace cujit::codegen {

/// For each block id, whether a thread that enters the block goes straight on to an Abort.
std::vector<bool> findFailurePaths(const ir::Function& function);

} // namespace cujit::codegen
