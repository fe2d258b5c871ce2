#include "cpu/worker.h"

#include "cpu/block_runner.h"

#include <chrono>
#include <list>
#include <thread>

namespace cujit::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Status = BlockRunner::Status;

/// Polling threads may be waiting for a block that has not started, or merely for a lock.
constexpr unsigned idleRoundsBeforeAnotherBlock = 16;
constexpr uint64_t maxPollingThreads = 1U << 15U;

/// Usually has one block under way. It takes on more while those that it has are waiting.
class Worker {
public:
  explicit Worker(Grid& grid) : grid(grid) {}

  void run(llvm::function_ref<void()> checkIn);

private:
  bool admit();
  /// Returns false if some block is waiting and none got further.
  bool advanceAll();
  void idle();
  bool needsAnotherBlock(Clock::time_point now) const;

  Grid& grid;
  std::list<BlockRunner> resident;
  std::list<BlockRunner> spare;
  bool anyAtGridSync = false;
  bool isExhausted = false;
  unsigned idleRounds = 0;
  Clock::time_point idleSince;
  Claim claim;
  Clock::time_point lastYield;
};

void Worker::run(llvm::function_ref<void()> checkIn) {
  while (!grid.hasFailed() && (!resident.empty() || admit())) {
    if (advanceAll())
      idleRounds = 0;
    else
      idle();
    checkIn();
  }
}

bool Worker::admit() {
  const BlockRange range = grid.take(claim);
  isExhausted = range.count == 0;
  if (isExhausted)
    return false;
  if (spare.empty())
    spare.emplace_back(grid);
  resident.splice(resident.end(), spare, spare.begin());
  resident.back().assign(range);
  return true;
}

bool Worker::advanceAll() {
  bool gotFurther = false;
  bool anyWaiting = false;
  anyAtGridSync = false;
  for (auto next = resident.begin(); next != resident.end() && !grid.hasFailed();) {
    const auto runner = next++;
    const uint64_t before = runner->progress();
    const Status status = runner->advance();
    anyAtGridSync |= status == Status::AtGridSync;
    anyWaiting |= status == Status::AtGridSync || status == Status::Polling;
    gotFurther |= status == Status::Finished || runner->progress() != before;
    if (status == Status::Finished)
      spare.splice(spare.begin(), resident, runner);
  }
  return gotFurther || !anyWaiting;
}

void Worker::idle() {
  const Clock::time_point now = Clock::now();
  if (idleRounds++ == 0)
    idleSince = lastYield = now;
  if (!isExhausted && needsAnotherBlock(now) && admit())
    return;
  // On a busy machine each yield gives away a whole time slice.
  if (now - lastYield > 500us) {
    std::this_thread::yield();
    lastYield = Clock::now();
  }
}

bool Worker::needsAnotherBlock(Clock::time_point now) const {
  if (!anyAtGridSync)
    return idleRounds % idleRoundsBeforeAnotherBlock == 0 &&
           (grid.traits.isCooperative ||
            resident.size() * volume(grid.shape.block) < maxPollingThreads);
  // Blocks stay with the worker that starts them, so the others get time to claim their share.
  return resident.size() * grid.workers < volume(grid.shape.grid) || now - idleSince > 2ms;
}

} // namespace

void work(Grid& grid, llvm::function_ref<void()> checkIn) noexcept {
  try {
    Worker(grid).run(checkIn);
  } catch (...) {
    grid.fail(std::current_exception());
  }
}

} // namespace cujit::cpu
