#include "compiler/background.h"

#include <atomic>
#include <memory>
#include <thread>
#include <utility>

namespace cujit::compiler {
namespace {

std::atomic<int> jobCount = 0;

struct CountedJob {
  CountedJob() { ++jobCount; }
  CountedJob(const CountedJob&) = delete;
  CountedJob& operator=(const CountedJob&) = delete;
  ~CountedJob() {
    --jobCount;
    jobCount.notify_all();
  }
};

} // namespace

void runInBackground(std::function<void()> job) {
  std::thread([job = std::move(job), counted = std::make_unique<CountedJob>()]() mutable {
    std::exchange(job, nullptr)();
  }).detach();
}

void waitForBackground() {
  for (int count = jobCount; count != 0; count = jobCount)
    jobCount.wait(count);
}

} // namespace cujit::compiler
