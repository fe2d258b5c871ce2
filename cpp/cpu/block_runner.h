// Runs blocks one after another on one system thread. A kernel thread keeps its fiber only while it
// waits, so threads that never wait all share one.
#pragma once

#include "cpu/breakpoints.h"
#include "cpu/checker.h"
#include "cpu/fiber.h"
#include "cpu/grid.h"
#include "cpu/warp.h"

#include <optional>

namespace cujit::cpu {

class BlockRunner : public Context {
public:
  enum class Status : uint8_t {
    Finished,
    /// It has only stepped aside, for the launch to be interrupted or improved.
    Paused,
    Polling,
    AtGridSync,
    Failed,
  };

  explicit BlockRunner(Grid& grid);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner();

  /// The one whose kernel threads this system thread is running.
  static BlockRunner& active();

  void assign(const BlockRange& blocks);
  /// Runs until the blocks are finished, or no thread can go on for now.
  Status advance();
  /// Grows whenever a thread ends or a grid sync is passed.
  uint64_t progress() const { return milestones; }

  // Kernel threads call these.
  uint32_t barrier(uint32_t site, ir::BarrierOp op, bool vote);
  uint32_t warpOperation(uint32_t site, ir::WarpOp op, uint32_t mask, uint64_t value,
                         uint32_t argument);
  /// These lanes, which the warp operation at `site` names, have gone to wait elsewhere.
  [[noreturn]] void strandWarp(uint32_t site, uint32_t lanes);
  void gridSync(uint32_t site);
  void poll();
  void pause();
  uint32_t stackRoom(const void* frame);
  /// Runs `check` on the checker and the current thread's rank, and fails if that throws.
  template <typename Check>
  void check(Check check) {
    if (checker && !attempt([&] { check(*checker, current); }))
      abandon();
  }

  Breakpoints breakpoints;

private:
  enum class State : uint8_t { Running, AtBarrier, AtWarpOperation, AtGridSync, Ended };

  struct Thread {
    Fiber* fiber = nullptr;
    State state = State::Running;
    uint8_t polls = 0;
    uint32_t site = 0;
  };

  struct Warp {
    uint32_t live = 0;
    uint32_t waiting = 0;
    std::array<WarpRequest, warpSize> requests;
  };

  template <typename Action>
  bool attempt(Action action) {
    try {
      action();
      return true;
    } catch (...) {
      grid.fail(std::current_exception());
      return false;
    }
  }

  bool keepsThreads() const;
  void beginBlock();
  Status advanceBlock();
  [[noreturn]] void runWithoutWaiting();
  [[noreturn]] void runThreads();
  void endThread();
  Fiber* startFiber();
  Continuation& nextToRun();
  void wait(State state, uint32_t site);
  void yield();
  [[noreturn]] void abandon();
  void makeReady(std::vector<uint32_t>& ranks);
  void releaseBarrierIfFull();
  void releaseLanesIfAllCame(uint32_t warp, unsigned lane);
  void releaseLanes(uint32_t warp, uint32_t lanes);
  bool releaseActiveMask();
  [[noreturn]] void reportDeadlock() const;

  Grid& grid;
  const uint32_t threadCount;
  const size_t sharedBytes;
  const Code* code = nullptr;
  BlockRange range;
  std::optional<Checker> checker;
  uint64_t milestones = 0;
  uint32_t callCount = 0;

  Continuation scheduler;
  std::vector<Fiber::Handle> fibers;
  std::vector<Fiber*> spareFibers;
  /// Not null between calls of advance() if a thread has paused.
  Fiber* running = nullptr;

  // The block that is under way.
  bool hasBegun = false;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  uint32_t current = 0;
  uint32_t started = 0;
  uint32_t live = 0;
  std::vector<uint32_t> ready;
  size_t nextReady = 0;
  std::vector<uint32_t> atBarrier;
  std::vector<uint32_t> atGridSync;
  std::vector<uint32_t> polling;
  uint32_t votes = 0;
  /// Of the last barrier: how many threads voted yes, and how many came.
  std::pair<uint32_t, uint32_t> tally;
  std::optional<uint64_t> awaitedSync;
};

} // namespace cujit::cpu
