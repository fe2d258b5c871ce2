// Waiting, and sharing a copy among threads.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>

namespace cujit::runtime {

/// Polls with the GIL released. Throws what a signal handler raises, so Ctrl-C ends the wait.
void waitUntil(llvm::function_ref<bool()> isDone);

/// Whether the latest wait ended in an interrupt or a failure. Another would end no better.
bool wasLastWaitAbandoned();

/// Runs Python's signal handlers, from a thread that has released the GIL. If one raises, the error
/// stays set.
bool signalHandlerRaised();

/// How many threads it pays to copy this many bytes with.
unsigned copyThreadsFor(uint64_t bytes);

/// Calls `work` with each of 0 to count - 1, the first on this thread, and rethrows a failure.
void runOnThreads(unsigned count, llvm::function_ref<void(unsigned)> work);

} // namespace cujit::runtime
