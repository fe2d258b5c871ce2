#pragma once

#include "cpu/grid.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace cujit::cpu {

/// Runs blocks on this system thread until none is left or the launch has failed. `checkIn` is
/// called often, on this thread's own stack. Whatever is thrown becomes the launch's failure.
void work(Grid& grid, llvm::function_ref<void()> checkIn) noexcept;

} // namespace cujit::cpu
