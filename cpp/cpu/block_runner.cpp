#include "cpu/block_runner.h"

#include "cpu/report.h"

#include <map>

namespace cujit::cpu {
namespace {

/// For the C library and for signal handlers. Pages that are never touched cost nothing.
constexpr size_t stackReserve = size_t{96} << 10U;
constexpr size_t recursionAllowance = size_t{1} << 20U;
constexpr unsigned pollsPerTurn = 64;
constexpr unsigned callsPerPause = 4096;

thread_local BlockRunner* activeRunner = nullptr;

} // namespace

BlockRunner::BlockRunner(Grid& grid)
    : Context{grid.slots, nullptr, grid.shape}, grid(grid),
      threadCount(static_cast<uint32_t>(volume(shape.block))),
      sharedBytes(
          grid.traits.usesShared ? grid.traits.dynamicSharedOffset + shape.dynamicSharedBytes : 0) {
  if (grid.traits.usesShared) {
    shared = static_cast<std::byte*>(operator new(sharedBytes, std::align_val_t{sharedAlignment}));
    // What a kernel reads before writing it should not be the process's old data.
    std::fill_n(shared, sharedBytes, std::byte{});
  }
  if (grid.traits.isChecked)
    checker.emplace(grid.traits, shape, std::span(shared, sharedBytes));
}

BlockRunner::~BlockRunner() { operator delete(shared, std::align_val_t{sharedAlignment}); }

void BlockRunner::assign(const BlockRange& blocks) {
  range = blocks;
  if (const Code* newest = grid.code; newest != code) {
    code = newest;
    spareFibers.clear();
    fibers.clear();
  }
}

bool BlockRunner::keepsThreads() const {
  const Traits& traits = grid.traits;
  return !code->blocks && (traits.threadsWait() || traits.isChecked);
}

BlockRunner& BlockRunner::active() { return *activeRunner; }

BlockRunner::Status BlockRunner::advance() {
  activeRunner = this;
  while (range.count != 0) {
    if (!hasBegun)
      beginBlock();
    if (const Status status = advanceBlock(); status != Status::Finished)
      return status;
    hasBegun = false;
    if (!keepsThreads())
      break;
    if (grid.traits.isCooperative)
      grid.leave();
    ++range.first[grid.axis];
    --range.count;
  }
  return Status::Finished;
}

void BlockRunner::beginBlock() {
  hasBegun = true;
  started = 0;
  live = threadCount;
  if (!keepsThreads())
    return;
  threads.assign(threadCount, {});
  warps.resize(llvm::divideCeil(threadCount, warpSize));
  for (auto&& [position, warp] : llvm::enumerate(warps))
    warp.live = llvm::maskTrailingOnes<uint32_t>(
        std::min(warpSize, threadCount - static_cast<uint32_t>(position) * warpSize));
  if (checker)
    checker->beginBlock(range.first);
}

BlockRunner::Status BlockRunner::advanceBlock() {
  if (awaitedSync) {
    if (grid.syncCount() == *awaitedSync)
      return Status::AtGridSync;
    awaitedSync.reset();
    ++milestones;
    makeReady(atGridSync);
    if (checker)
      checker->passGridSync();
  }
  if (!running)
    makeReady(polling);
  do {
    Continuation& next = running ? *running : nextToRun();
    if (&next != &scheduler)
      scheduler.switchTo(next);
    if (grid.hasFailed())
      return Status::Failed;
    if (running)
      return Status::Paused;
  } while (live != 0 && releaseActiveMask());

  if (live == 0)
    return Status::Finished;
  if (!polling.empty())
    return Status::Polling;
  if (atGridSync.size() != live)
    reportDeadlock();
  awaitedSync = grid.arrive();
  return Status::AtGridSync;
}

void BlockRunner::runWithoutWaiting() {
  auto [x, y, z] = range.first;
  if (code->blocks && code->axis == grid.axis) {
    code->blocks(this, x, y, z, range.count);
    range.count = 0;
  }
  for (; range.count != 0; --range.count, ++range.first[grid.axis]) {
    std::tie(x, y, z) = std::tuple_cat(range.first);
    if (code->blocks) {
      code->blocks(this, x, y, z, 1);
      continue;
    }
    for (uint32_t threadZ = 0; threadZ < shape.block[2]; ++threadZ) {
      for (uint32_t threadY = 0; threadY < shape.block[1]; ++threadY) {
        for (uint32_t threadX = 0; threadX < shape.block[0]; ++threadX)
          code->thread(this, threadX, threadY, threadZ, x, y, z);
      }
    }
  }
  live = 0;
  spareFibers.push_back(running);
  abandon();
}

void BlockRunner::runThreads() {
  Fiber* self = running;
  while (true) {
    // Threads that are ready go first, which keeps few fibers in use.
    while (started < threadCount && nextReady == ready.size()) {
      current = started++;
      threads[current].fiber = self;
      const auto [x, y, z] = threadIndex(shape, current);
      code->thread(this, x, y, z, range.first[0], range.first[1], range.first[2]);
      endThread();
    }
    Continuation& next = nextToRun();
    spareFibers.push_back(self);
    self->switchTo(next);
  }
}

void BlockRunner::endThread() {
  threads[current].state = State::Ended;
  --live;
  ++milestones;
  check([](Checker& rules, uint32_t rank) { rules.endThread(rank); });
  const uint32_t warp = current / warpSize;
  warps[warp].live &= ~(1U << current % warpSize);
  forEachLane(warps[warp].waiting, [&](unsigned lane) { releaseLanesIfAllCame(warp, lane); });
  releaseBarrierIfFull();
}

Fiber* BlockRunner::startFiber() {
  if (keepsThreads() && !spareFibers.empty()) {
    Fiber* spare = spareFibers.back();
    spareFibers.pop_back();
    return spare;
  }
  if (spareFibers.empty()) {
    const size_t extra = grid.traits.isRecursive ? recursionAllowance + code->frameBytes : 0;
    spareFibers.reserve(std::bit_ceil(fibers.size() + 1));
    spareFibers.push_back(
        fibers.emplace_back(Fiber::acquire(code->frameBytes + stackReserve + extra)).get());
  }
  Fiber* fiber = spareFibers.back();
  spareFibers.pop_back();
  fiber->restart(
      [](void* argument) {
        auto& runner = *static_cast<BlockRunner*>(argument);
        if (runner.keepsThreads())
          runner.runThreads();
        runner.runWithoutWaiting();
      },
      this);
  return fiber;
}

Continuation& BlockRunner::nextToRun() {
  running = nullptr;
  if (nextReady < ready.size()) {
    current = ready[nextReady++];
    running = threads[current].fiber;
  } else if (started < threadCount) {
    attempt([&] { running = startFiber(); });
  }
  return running ? *running : scheduler;
}

void BlockRunner::wait(State state, uint32_t site) {
  threads[current].state = state;
  threads[current].site = site;
}

void BlockRunner::abandon() {
  std::exchange(running, nullptr)->switchTo(scheduler);
  std::abort();
}

void BlockRunner::yield() {
  Fiber* self = running;
  if (Continuation& next = nextToRun(); &next != self)
    self->switchTo(next);
}

void BlockRunner::makeReady(std::vector<uint32_t>& ranks) {
  if (nextReady == ready.size()) {
    ready.swap(ranks);
    nextReady = 0;
  } else {
    llvm::append_range(ready, ranks);
  }
  ranks.clear();
}

uint32_t BlockRunner::barrier(uint32_t site, ir::BarrierOp op, bool vote) {
  check([&](Checker& rules, uint32_t rank) { rules.reachBarrier(rank, site); });
  wait(State::AtBarrier, site);
  atBarrier.push_back(current);
  votes += vote ? 1 : 0;
  releaseBarrierIfFull();
  yield();
  const auto [yes, all] = tally;
  if (op == ir::BarrierOp::Count)
    return yes;
  return (op == ir::BarrierOp::And ? yes == all : yes != 0) ? 1 : 0;
}

void BlockRunner::releaseBarrierIfFull() {
  if (atBarrier.size() != live || live == 0)
    return;
  check([](Checker& rules, uint32_t) { rules.passBarrier(); });
  tally = {std::exchange(votes, 0), live};
  makeReady(atBarrier);
}

uint32_t BlockRunner::warpOperation(uint32_t site, ir::WarpOp op, uint32_t mask, uint64_t value,
                                    uint32_t argument) {
  const uint32_t warp = current / warpSize;
  const unsigned lane = current % warpSize;
  wait(State::AtWarpOperation, site);
  warps[warp].requests[lane] = {op, mask, value, argument};
  warps[warp].waiting |= 1U << lane;
  releaseLanesIfAllCame(warp, lane);
  yield();
  return warps[warp].requests[lane].result;
}

void BlockRunner::releaseLanesIfAllCame(uint32_t warp, unsigned lane) {
  const Warp& state = warps[warp];
  const WarpRequest& request = state.requests[lane];
  if (request.op == ir::WarpOp::ActiveMask || (state.waiting >> lane & 1U) == 0)
    return;
  // A lane that is not in its own mask has nobody who waits for it.
  const uint32_t lanes = (request.mask >> lane & 1U) != 0 ? request.mask & state.live : 1U << lane;
  if ((lanes & ~state.waiting) != 0)
    return;
  bool agree = true;
  forEachLane(lanes, [&](unsigned other) {
    agree &= state.requests[other].op == request.op && state.requests[other].mask == request.mask;
  });
  if (!agree)
    return;
  const uint32_t rank = warp * warpSize + lane;
  check([&](Checker& rules, uint32_t) {
    rules.passWarpOperation(rank, threads[rank].site, request, lanes);
  });
  releaseLanes(warp, lanes);
}

void BlockRunner::releaseLanes(uint32_t warp, uint32_t lanes) {
  performWarpOperation(warps[warp].requests, lanes);
  warps[warp].waiting &= ~lanes;
  if (nextReady == ready.size()) {
    ready.clear();
    nextReady = 0;
  }
  forEachLane(lanes, [&](unsigned lane) { ready.push_back(warp * warpSize + lane); });
}

/// Once nothing else can run, the lanes at a warp's earliest activemask() are its active ones.
bool BlockRunner::releaseActiveMask() {
  for (const auto [position, warp] : llvm::enumerate(warps)) {
    std::map<uint32_t, uint32_t> lanesBySite;
    const Warp& state = warp;
    const size_t first = position * warpSize;
    forEachLane(state.waiting, [&](unsigned lane) {
      if (state.requests[lane].op == ir::WarpOp::ActiveMask)
        lanesBySite[threads[first + lane].site] |= 1U << lane;
    });
    if (!lanesBySite.empty())
      releaseLanes(static_cast<uint32_t>(position), lanesBySite.begin()->second);
  }
  return nextReady < ready.size();
}

void BlockRunner::strandWarp(uint32_t site, uint32_t lanes) {
  attempt([&] {
    throw Error("KernelRuntimeError",
                concat("Deadlock in kernel ", grid.traits.name, ": the lanes ", describeMask(lanes),
                       " skipped a warp operation whose mask names them, and wait at a later one "
                       "or at a barrier.\n  ",
                       describe(grid.traits.sites[site])));
  });
  abandon();
}

void BlockRunner::gridSync(uint32_t site) {
  wait(State::AtGridSync, site);
  atGridSync.push_back(current);
  yield();
}

void BlockRunner::poll() {
  if (++threads[current].polls % pollsPerTurn != 0)
    return;
  polling.push_back(current);
  yield();
}

void BlockRunner::pause() { running->switchTo(scheduler); }

uint32_t BlockRunner::stackRoom(const void* frame) {
  // Recursion can take for ever without any loop.
  if (++callCount % callsPerPause == 0)
    pause();
  const size_t room = running->roomBelow(frame);
  return static_cast<uint32_t>(room - std::min(room, code->frameBytes + stackReserve));
}

void BlockRunner::reportDeadlock() const {
  // For each place, how many threads wait there, and the first of them.
  std::map<std::pair<uint32_t, State>, std::pair<uint32_t, uint32_t>> groups;
  for (const auto [rank, thread] : llvm::enumerate(threads)) {
    if (thread.state != State::Ended)
      ++groups.try_emplace({thread.site, thread.state}, 0, rank).first->second.first;
  }
  std::string message =
      concat("Deadlock in kernel ", grid.traits.name, ": every live thread of block ",
             describe(range.first), " is waiting for others.");
  for (const auto& [place, waiters] : groups) {
    const auto [site, state] = place;
    const auto [count, rank] = waiters;
    std::string what = state == State::AtBarrier ? "a barrier" : "a grid sync";
    if (state == State::AtWarpOperation)
      what = "a warp operation with mask " +
             describeMask(warps[rank / warpSize].requests[rank % warpSize].mask);
    message += concat(
        "\n  ", describe(grid.traits.sites[site]), ": thread ", describe(threadIndex(shape, rank)),
        count > 1 ? concat(" and ", count - 1, " more wait at ") : " waits at ", what);
  }
  throw Error("KernelRuntimeError", message);
}

} // namespace cujit::cpu
