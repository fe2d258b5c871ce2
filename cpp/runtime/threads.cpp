#include "runtime/threads.h"

#include "cpu/kernel.h"
#include "support/gil.h"
#include "support/python.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

namespace cujit::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A wait spins for this long, and from then on a nap adds under one percent to it.
constexpr auto signalInterval = 30ms;
constexpr auto briefWait = 50us;
constexpr auto nap = 100us;

constexpr uint64_t bytesPerCopyThread = 2 << 20;
/// This many fill a PCIe link.
constexpr unsigned maxCopyThreads = 12;

bool isWaitUnfinished = false;

bool pollUntil(llvm::function_ref<bool()> isDone) {
  const auto start = Clock::now();
  for (auto checked = start; !isDone();) {
    const auto now = Clock::now();
    if (now - start > signalInterval)
      std::this_thread::sleep_for(nap);
    else if (now - start > briefWait)
      std::this_thread::yield();
    if (now - checked < signalInterval)
      continue;
    if (signalHandlerRaised())
      return false;
    checked = now;
  }
  return true;
}

} // namespace

void waitUntil(llvm::function_ref<bool()> isDone) {
  isWaitUnfinished = true;
  bool finished = isDone();
  if (!finished) {
    const ReleasedGil released;
    finished = pollUntil(isDone);
  }
  isWaitUnfinished = !finished;
  if (!finished)
    throw py::error_already_set();
}

bool wasLastWaitAbandoned() { return isWaitUnfinished; }

bool signalHandlerRaised() {
  const HeldGil held;
  return PyErr_Occurred() || PyErr_CheckSignals() != 0;
}

unsigned copyThreadsFor(uint64_t bytes) {
  if (bytes < 2 * bytesPerCopyThread)
    return 1;
  return std::min<uint64_t>({bytes / bytesPerCopyThread, maxCopyThreads, cpu::workerCount()});
}

void runOnThreads(unsigned count, llvm::function_ref<void(unsigned)> work) {
  // These futures wait for their threads when destroyed, so a failure leaves none running.
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < count; ++i)
    others.push_back(std::async(std::launch::async, work, i));
  work(0);
  for (std::future<void>& other : others)
    other.get();
}

} // namespace cujit::runtime
