// What the workers of one launch share.
#pragma once

#include "cpu/code.h"
#include "cpu/traits.h"

#include <atomic>
#include <exception>
#include <mutex>

namespace cujit::cpu {

/// Blocks that follow each other along one dimension.
struct BlockRange {
  Dim3 first{};
  uint32_t count = 0;
};

/// Blocks that a worker has made its own and not yet started, by their number in the launch.
struct Claim {
  uint64_t start = 0;
  uint64_t end = 0;
};

class Grid {
public:
  Grid(const Traits& traits, const Code& code, const LaunchShape& shape, const uint64_t* slots,
       unsigned workers);

  /// The next blocks to run, along `axis`. None once all have been handed out.
  BlockRange take(Claim& claim);
  bool hasBlocksLeft() const { return taken < total; }

  /// Keeps the first failure, and has all workers stop.
  void fail(std::exception_ptr thrown);
  bool hasFailed() const { return failed.load(std::memory_order_relaxed); }
  void throwIfFailed() const;

  /// A block has reached a grid sync. It may go on once syncCount() is past the result.
  uint64_t arrive();
  /// A block of a cooperative launch has ended, and no longer holds up a grid sync.
  void leave();
  uint64_t syncCount() const { return syncs; }

  const Traits& traits;
  const LaunchShape shape;
  const uint64_t* const slots;
  const unsigned workers;
  const unsigned axis;
  /// Better code may arrive during the launch.
  std::atomic<const Code*> code;

private:
  Claim claimMore();
  void completeSync();

  const uint64_t total;
  const uint64_t longestRange;
  std::atomic<uint64_t> taken = 0;
  std::atomic<bool> failed = false;
  std::atomic<uint64_t> syncs = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  uint64_t arrived = 0;
  uint64_t departed = 0;
};

} // namespace cujit::cpu
