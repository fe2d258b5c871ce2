#include "cpu/grid.h"

#include <algorithm>

namespace cujit::cpu {
namespace {

/// Enough to make handing out free, and few enough to stay interruptible.
constexpr uint64_t threadsPerRange = 1U << 16U;
/// At least the largest block, so that no range is empty.
constexpr uint64_t threadsPerQuickRange = 1U << 10U;
constexpr uint64_t rangesPerClaim = 16;

uint64_t longestRangeFor(const Traits& traits, const Code& code, const LaunchShape& shape) {
  // Blocks that wait for each other must start in order, as they do on a GPU.
  if (traits.needsFibers)
    return 1;
  return (code.blocks ? threadsPerRange : threadsPerQuickRange) / volume(shape.block);
}

} // namespace

Grid::Grid(const Traits& traits, const Code& code, const LaunchShape& shape, const uint64_t* slots,
           unsigned workers)
    : traits(traits), shape(shape), slots(slots), workers(workers), axis(code.axis), code(&code),
      total(volume(shape.grid)), longestRange(longestRangeFor(traits, code, shape)) {}

Claim Grid::claimMore() {
  // Several ranges at once keep neighbouring rows, and the memory that they share, on one core.
  const uint64_t longest = traits.needsFibers ? 1 : longestRange * rangesPerClaim;
  uint64_t start = taken.load(std::memory_order_relaxed);
  uint64_t count = 0;
  do {
    if (start >= total)
      return {};
    // Claims shrink toward the end, so that the workers finish together.
    const uint64_t share = (total - start) / (uint64_t{4} * workers);
    count = std::max<uint64_t>(std::min(share, longest), 1);
  } while (!taken.compare_exchange_weak(start, start + count, std::memory_order_relaxed));
  return {start, start + count};
}

BlockRange Grid::take(Claim& claim) {
  if (claim.start == claim.end)
    claim = claimMore();
  uint64_t start = claim.start;
  const uint64_t leftInRow = shape.grid[axis] - start % shape.grid[axis];
  const uint64_t count = std::min({claim.end - start, longestRange, leftInRow});
  claim.start += count;

  BlockRange range{.count = static_cast<uint32_t>(count)};
  for (unsigned step = 0; step < 3; ++step) {
    const unsigned dimension = (axis + step) % 3;
    range.first[dimension] = static_cast<uint32_t>(start % shape.grid[dimension]);
    start /= shape.grid[dimension];
  }
  return range;
}

void Grid::fail(std::exception_ptr thrown) {
  const std::scoped_lock lock(mutex);
  if (!failure)
    failure = std::move(thrown);
  failed = true;
}

void Grid::throwIfFailed() const {
  if (failure)
    std::rethrow_exception(failure);
}

uint64_t Grid::arrive() {
  const std::scoped_lock lock(mutex);
  const uint64_t before = syncs;
  ++arrived;
  completeSync();
  return before;
}

void Grid::leave() {
  const std::scoped_lock lock(mutex);
  ++departed;
  completeSync();
}

void Grid::completeSync() {
  if (arrived + departed == total) {
    arrived = 0;
    ++syncs;
  }
}

} // namespace cujit::cpu
