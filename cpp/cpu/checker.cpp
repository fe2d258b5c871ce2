#include "cpu/checker.h"

#include "cpu/report.h"

namespace cujit::cpu {
namespace {

/// Readers of one byte beyond this many are forgotten, which can hide a race but never invent one.
constexpr size_t maxEventsPerByte = 4;

bool conflict(Access first, Access second) { return first != second || first == Access::Write; }

} // namespace

Checker::Checker(const Traits& traits, const LaunchShape& shape, std::span<const std::byte> shared)
    : traits(traits), shape(shape), shared(shared), histories(shared.size()),
      sharedWritten(static_cast<unsigned>(shared.size())) {}

void Checker::beginBlock(const Dim3& index) {
  block = index;
  threads.assign(volume(shape.block), {});
  endedCount = 0;
  sharedWritten.reset();
  beginInterval();
}

void Checker::beginInterval() {
  if (earlyRead)
    fail("Read of shared memory that was never written", line(*earlyRead));
  ++interval;
  published.clear();
  firstArrival.reset();
  for (Thread& thread : threads) {
    thread.known.clear();
    thread.position = 0;
  }
}

void Checker::beginLocal(uint32_t rank, const std::byte* address, uint64_t size) {
  std::vector<Local>& locals = threads[rank].locals;
  std::erase_if(locals, [&](const Local& old) {
    return old.start < address + size && address < old.start + old.written.size();
  });
  locals.push_back({address, llvm::BitVector(static_cast<unsigned>(size))});
}

void Checker::access(uint32_t rank, uint32_t site, Access kind, const std::byte* address,
                     uint32_t size, uint64_t written) {
  Thread& thread = threads[rank];
  // Any atomic may be one end of a lock or a flag, if the kernel looks at what atomics return.
  const bool orders = kind == Access::Atomic && traits.readsAtomics;
  if (orders) {
    publish(rank, published);
    thread.known = published;
  }
  const Event event{rank, site, orders ? thread.time - 1 : thread.time, kind};
  const size_t offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(shared.data());
  if (offset < shared.size() && size <= shared.size() - offset)
    accessShared(event, offset, size, written);
  else
    accessLocal(event, address, size);
}

void Checker::accessShared(const Event& event, size_t offset, uint32_t size, uint64_t written) {
  // Many threads may raise the same flag.
  const bool changesNothing = event.kind == Access::Write && sharedWritten[offset] &&
                              std::memcmp(&shared[offset], &written, size) == 0;
  for (size_t byte = offset; byte < offset + size; ++byte) {
    History& history = histories[byte];
    if (std::exchange(history.interval, interval) != interval)
      history.events.clear();
    for (const Event& earlier : history.events) {
      const bool isHarmless = changesNothing && earlier.kind == Access::Write;
      if (conflict(earlier.kind, event.kind) && !isHarmless && !precedes(earlier, event.rank))
        fail("Data race on shared memory",
             line(earlier) + line(event) + "\n  No barrier comes between the two.");
    }
    if (event.kind != Access::Write && !sharedWritten[byte] && !earlyRead)
      earlyRead = event;
    if (event.kind == Access::Write)
      sharedWritten.set(static_cast<unsigned>(byte));
    record(history, event);
  }
}

void Checker::record(History& history, const Event& event) const {
  // An access that this one follows, and conflicts with at least as much, has no more to tell.
  llvm::erase_if(history.events, [&](const Event& earlier) {
    return (earlier.kind == event.kind || event.kind == Access::Write) &&
           precedes(earlier, event.rank);
  });
  const auto isAlike = [&](const Event& earlier) { return earlier.kind == event.kind; };
  if (static_cast<size_t>(llvm::count_if(history.events, isAlike)) >= maxEventsPerByte)
    *llvm::find_if(llvm::reverse(history.events), isAlike) = event;
  else
    history.events.push_back(event);
}

void Checker::accessLocal(const Event& event, const std::byte* address, uint32_t size) {
  for (Local& local : threads[event.rank].locals) {
    if (address < local.start || address + size > local.start + local.written.size())
      continue;
    const auto first = static_cast<unsigned>(address - local.start);
    if (event.kind == Access::Write)
      local.written.set(first, first + size);
    else if (local.written.find_first_unset_in(first, first + size) >= 0)
      fail("Read of local memory that was never written", line(event));
  }
}

bool Checker::precedes(const Event& earlier, uint32_t rank) const {
  const Clock& known = threads[rank].known;
  return earlier.rank == rank || (!known.empty() && earlier.time <= known[earlier.rank]);
}

void Checker::publish(uint32_t rank, Clock& into) {
  Thread& thread = threads[rank];
  into.resize(threads.size());
  for (auto&& [merged, time] : llvm::zip(into, thread.known))
    merged = std::max(merged, time);
  into[rank] = thread.time++;
}

void Checker::endThread(uint32_t rank) {
  threads[rank].hasEnded = true;
  if (++endedCount == threads.size())
    beginInterval();
}

void Checker::reachBarrier(uint32_t rank, uint32_t site) {
  if (!firstArrival)
    firstArrival = {rank, site};
  const auto [firstRank, firstSite] = *firstArrival;
  // Passes may have made copies of one barrier.
  if (traits.sites[site] != traits.sites[firstSite])
    fail("A barrier that only some threads reach",
         line(firstSite, firstRank, "waits at this barrier") +
             line(site, rank, "waits at this one"));
}

void Checker::passBarrier() {
  if (firstArrival) {
    const auto [present, site] = *firstArrival;
    for (uint32_t rank = 0; rank < threads.size(); ++rank) {
      if (wentAround(rank, site))
        failAbsent(rank, present, site, "barrier");
    }
  }
  beginInterval();
}

void Checker::passGridSync() { beginInterval(); }

void Checker::passWarpOperation(uint32_t rank, uint32_t site, const WarpRequest& request,
                                uint32_t lanes) {
  const uint32_t first = rank - rank % warpSize;
  if ((request.mask >> rank % warpSize & 1U) == 0)
    fail("A warp operation by a lane that is not in its mask",
         line(site, rank, "gives the mask " + describeMask(request.mask)));
  forEachLane(request.mask & ~lanes, [&](unsigned lane) {
    const uint32_t absent = first + lane;
    if (absent < threads.size() && (threads[absent].ranToTheEnd || wentAround(absent, site)))
      failAbsent(absent, rank, site, "warp operation");
  });
  forEachLane(lanes, [&](unsigned lane) { threads[first + lane].position = 0; });
  if (request.op != ir::WarpOp::Sync)
    return;
  Clock merged;
  forEachLane(lanes, [&](unsigned lane) { publish(first + lane, merged); });
  forEachLane(lanes, [&](unsigned lane) { threads[first + lane].known = merged; });
}

/// A thread that has returned is not waited for. But one that did work which comes after this
/// site was alive, and went around it.
bool Checker::wentAround(uint32_t rank, uint32_t site) const {
  return threads[rank].hasEnded && traits.bypasses.contains({site, threads[rank].position});
}

void Checker::failAbsent(uint32_t absent, uint32_t present, uint32_t site,
                         const std::string& what) const {
  fail("A " + what + " that only some threads reach",
       line(site, present, "waits at this " + what) +
           concat("\n  Thread ", describe(threadIndex(shape, absent)), " went on without it."));
}

std::string Checker::line(const Event& event) const {
  static constexpr std::array actions{"reads", "writes", "updates atomically"};
  return line(event.site, event.rank, actions[static_cast<size_t>(event.kind)]);
}

std::string Checker::line(uint32_t site, uint32_t rank, const std::string& action) const {
  return concat("\n  ", describe(traits.sites[site]), ": thread ",
                describe(threadIndex(shape, rank)), ' ', action);
}

void Checker::fail(const std::string& fault, const std::string& lines) const {
  throw Error("KernelRuntimeError", concat(fault, ", in block ", describe(block), " of kernel ",
                                           traits.name, ":", lines));
}

} // namespace cujit::cpu
