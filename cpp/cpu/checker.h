// Checked mode's search for what a GPU hides. It follows one block at a time, and throws Error at
// the first fault.
#pragma once

#include "cpu/abi.h"
#include "cpu/traits.h"
#include "cpu/warp.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace cujit::cpu {

class Checker {
public:
  Checker(const Traits& traits, const LaunchShape& shape, std::span<const std::byte> shared);

  void beginBlock(const Dim3& index);
  void beginLocal(uint32_t rank, const std::byte* address, uint64_t size);
  /// `written` holds the bytes that a Write is about to store.
  void access(uint32_t rank, uint32_t site, Access kind, const std::byte* address, uint32_t size,
              uint64_t written);
  void reachPosition(uint32_t rank, uint32_t position) { threads[rank].position = position; }
  /// The thread is in its last block, which has no `return` statement.
  void reachEnd(uint32_t rank) { threads[rank].ranToTheEnd = true; }
  void endThread(uint32_t rank);

  void reachBarrier(uint32_t rank, uint32_t site);
  void passBarrier();
  void passGridSync();
  /// `lanes` of this thread's warp have come to the operation.
  void passWarpOperation(uint32_t rank, uint32_t site, const WarpRequest& request, uint32_t lanes);

private:
  /// For each thread of the block, how much of its past is known to have happened.
  using Clock = std::vector<uint32_t>;

  struct Event {
    uint32_t rank;
    uint32_t site;
    uint32_t time;
    Access kind;
  };

  /// The accesses to a byte since the last barrier that a later one may conflict with.
  struct History {
    uint64_t interval = 0;
    llvm::SmallVector<Event, 2> events;
  };

  struct Local {
    const std::byte* start;
    llvm::BitVector written;
  };

  struct Thread {
    uint32_t time = 1;
    /// Empty until the thread has synchronised with another by less than a barrier.
    Clock known;
    uint32_t position = 0;
    bool ranToTheEnd = false;
    bool hasEnded = false;
    std::vector<Local> locals;
  };

  void accessShared(const Event& event, size_t offset, uint32_t size, uint64_t written);
  void accessLocal(const Event& event, const std::byte* address, uint32_t size);
  void record(History& history, const Event& event) const;
  bool precedes(const Event& earlier, uint32_t rank) const;
  void publish(uint32_t rank, Clock& into);
  void beginInterval();
  bool wentAround(uint32_t rank, uint32_t site) const;
  [[noreturn]] void failAbsent(uint32_t absent, uint32_t present, uint32_t site,
                               const std::string& what) const;
  std::string line(const Event& event) const;
  std::string line(uint32_t site, uint32_t rank, const std::string& action) const;
  [[noreturn]] void fail(const std::string& fault, const std::string& lines) const;

  const Traits& traits;
  const LaunchShape& shape;
  const std::span<const std::byte> shared;
  Dim3 block{};
  std::vector<Thread> threads;
  size_t endedCount = 0;
  std::vector<History> histories;
  llvm::BitVector sharedWritten;
  /// Counts barriers and blocks, either of which makes all earlier accesses harmless.
  uint64_t interval = 0;
  /// What threads have made known through atomics.
  Clock published;
  /// The first thread to reach the coming barrier, and its site.
  std::optional<std::pair<uint32_t, uint32_t>> firstArrival;
  /// A read of unwritten memory. If another thread goes on to write there, it is really a race.
  std::optional<Event> earlyRead;
};

} // namespace cujit::cpu
