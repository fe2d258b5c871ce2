// Compiles that nobody waits for.
#pragma once

#include <functional>

namespace cujit::compiler {

/// Runs the job, which must not throw or need the GIL, on another thread.
void runInBackground(std::function<void()> job);

/// Call it before the process exits or forks, without the GIL.
void waitForBackground();

} // namespace cujit::compiler
