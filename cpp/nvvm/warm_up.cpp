#include "nvvm/backend.h"
#include "support/error.h"

#include <pthread.h>

#include <future>
#include <mutex>

namespace cujit::nvvm {
namespace {

struct WarmUp {
  std::mutex mutex;
  std::future<void> task;
};

WarmUp& state() {
  static auto& instance = *new WarmUp;
  return instance;
}

void assembleEmptyKernel(Architecture architecture) {
  const LinkInput input{InputKind::Ptx, "warm-up",
                        ".version 7.0\n.target sm_70\n.address_size 64\n"
                        ".visible .entry warm_up() { ret; }\n"};
  link(input, {}, architecture);
}

} // namespace

void warmUp(Architecture architecture) {
  const std::scoped_lock lock(state().mutex);
  if (state().task.valid())
    return;
  pthread_atfork(finishWarmUp, nullptr, nullptr);
  // A failure stays in the future. The real link will meet it again, and report it.
  state().task = std::async(std::launch::async, assembleEmptyKernel, architecture);
}

void finishWarmUp() {
  const std::scoped_lock lock(state().mutex);
  if (state().task.valid())
    state().task.wait();
}

} // namespace cujit::nvvm
