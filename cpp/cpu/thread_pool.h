#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace cujit::cpu {

/// Runs `help` on up to `helpers` threads of the pool, as they come free, and `work` on this one.
/// Returns when `work` and every `help` that started have returned, calling `whileWaiting` now and
/// then. None of the three may throw.
void runTogether(unsigned helpers, llvm::function_ref<void()> help, llvm::function_ref<void()> work,
                 llvm::function_ref<void()> whileWaiting);

} // namespace cujit::cpu
