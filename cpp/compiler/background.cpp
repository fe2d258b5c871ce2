#include "compiler/background.h"

#include <llvm/Support/ThreadPool.h>

#include <pthread.h>
#include <utility>

namespace cujit::compiler {
namespace {

/// Its threads start when needed and then stay, because NVIDIA's compilers leak 3 KiB for each
/// thread that has called them. It is never destroyed, and a forked child gets a new one.
llvm::DefaultThreadPool*& pool() {
  static llvm::DefaultThreadPool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { pool() = new llvm::DefaultThreadPool; });
    return new llvm::DefaultThreadPool;
  }();
  return current;
}

} // namespace

void runInBackground(std::function<void()> job) {
  // What the job holds is released before anyone who waits is told.
  auto held = std::make_shared<std::function<void()>>(std::move(job));
  pool()->async([held] { std::exchange(*held, nullptr)(); });
}

void waitForBackground() { pool()->wait(); }

} // namespace cujit::compiler
