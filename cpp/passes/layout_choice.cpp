#include "passes/layout_choice.h"

#include "passes/low_bits.h"

#include <llvm/ADT/DenseSet.h>

#include <bit>
#include <cmath>

namespace cujit::passes {
namespace {

constexpr uint32_t warpSize = 32;
constexpr double sectorBytes = 32;
constexpr double widestAccess = 16;
constexpr uint32_t longestSide = 4;
/// A less usual shape has to be this much cheaper.
constexpr double clearGain = 0.75;
/// The share of loads that neighbours must have in common for a tile to grow their way.
constexpr double muchReuse = 0.25;
/// In instructions, for tiles that save loads and for those that only batch them.
constexpr double sizeLimitWithReuse = 2600;
constexpr double sizeLimit = 1000;
/// A thread that does more has little to gain from a tile that saves no loads.
constexpr double longThread = 250;
/// Loaded values that a thread may hold at once.
constexpr double registerLimit = 96;

double paddedShare(int64_t extent, uint32_t side) {
  return std::ceil(static_cast<double>(extent) / side) * side / static_cast<double>(extent);
}

uint32_t sideFor(int64_t extent, uint32_t most) {
  return static_cast<uint32_t>(
      std::min<uint64_t>(std::bit_ceil(static_cast<uint64_t>(extent)), most));
}

Dim3 patchOfWidth(uint32_t width, const Dim3& axes, const Extents& extents) {
  const uint32_t height = sideFor(extents[axes[1]], Mapping::blockSize / width);
  const uint32_t depth = sideFor(extents[axes[2]], Mapping::blockSize / width / height);
  return {Mapping::blockSize / height / depth, height, depth};
}

/// The address as a pointer and a constant.
std::pair<const Inst*, int64_t> placeOf(const Access& access) {
  const Inst* pointer = access.inst->operands[0];
  if (pointer->is(Op::Offset) && pointer->operands[1]->isConst())
    return {pointer->operands[0],
            pointer->operands[1]->signedValue() * static_cast<int64_t>(pointer->immediate)};
  return {pointer, 0};
}

/// The share of a thread's loads that the next thread along the axis makes too.
double reuseAlong(const ThreadProfile& profile, uint32_t axis, bool isNeighbour) {
  const auto loads = llvm::make_filter_range(
      profile.accesses, [](const Access& access) { return access.inst->is(Op::Load); });
  llvm::DenseSet<std::pair<const Inst*, int64_t>> places;
  for (const Access& load : loads)
    places.insert(placeOf(load));
  double shared = 0;
  double all = 0;
  for (const Access& load : loads) {
    const auto [pointer, offset] = placeOf(load);
    const double stride = load.strides[axis];
    const bool isShared =
        stride == 0 || (isNeighbour && std::abs(stride) < INT32_MAX &&
                        places.contains({pointer, offset + std::llround(stride)}));
    // What all threads load counts along no axis in particular.
    const double weight = load.strides == std::array<double, 3>{} ? load.count / 2 : load.count;
    shared += isShared ? weight : 0;
    all += load.count;
  }
  return all == 0 ? 0 : shared / all;
}

/// How many neighbours along the axis make most accesses wide and aligned.
uint32_t contiguousWidth(const Function& thread, const ThreadProfile& profile, const Facts& facts,
                         uint32_t axis) {
  double shortest = widestAccess;
  for (const Access& access : profile.accesses)
    if (access.strides[axis] >= 1)
      shortest = std::min(shortest, access.strides[axis]);
  for (uint32_t width = shortest > 4 ? 2 : longestSide; shortest <= 12 && width > 1; width /= 2) {
    std::array<KnownBits, 3> coordinates{};
    coordinates[axis].count = std::countr_zero(width);
    const LowBits lowBits(thread, facts, coordinates);
    double balance = 0;
    for (const Access& access : profile.accesses) {
      const double stride = access.strides[axis];
      // An access at an odd offset counts too: its neighbours in the tile line up.
      const double period = std::exp2(lowBits[access.inst->operands[0]].count);
      const bool isWide = period >= std::min<double>(widestAccess, width * access.bytes);
      if (stride != 0 && stride <= widestAccess)
        balance += isWide && stride > 0 ? access.count : -access.count;
      else if (stride != 0 && access.inst->operands[0]->is(Op::Offset))
        balance -= access.count / 2;
    }
    if (balance > 0)
      return width;
  }
  return 1;
}

} // namespace

double warpCost(const ThreadProfile& profile, const Dim3& axes, const Dim3& block,
                const Extents& extents) {
  std::array<double, 3> lanes{};
  double remaining = warpSize;
  double waste = paddedShare(static_cast<int64_t>(volume(block)), warpSize);
  for (unsigned rank = 0; rank < 3; ++rank) {
    lanes[rank] = std::min<double>(remaining, block[rank]);
    remaining /= lanes[rank];
    waste *= paddedShare(extents[axes[rank]], block[rank]);
  }
  double cost = 1;
  for (const Access& access : profile.accesses) {
    double sectors = 1;
    for (unsigned rank = 0; rank < 3; ++rank)
      sectors *= std::clamp(lanes[rank] * std::abs(access.strides[axes[rank]]) / sectorBytes, 1.0,
                            lanes[rank]);
    cost += access.count * sectors;
  }
  return cost * waste;
}

Dim3 choosePatch(const ThreadProfile& profile, const Dim3& axes, const Extents& extents) {
  const uint32_t widest = sideFor(extents[axes[0]], warpSize);
  Dim3 best = patchOfWidth(widest, axes, extents);
  for (uint32_t width = widest / 2; width >= 8; width /= 2) {
    const Dim3 patch = patchOfWidth(width, axes, extents);
    if (warpCost(profile, axes, patch, extents) <
        clearGain * warpCost(profile, axes, best, extents))
      best = patch;
  }
  return best;
}

Dim3 chooseAxes(const ThreadProfile& profile, const Extents& extents) {
  Dim3 axes{0, 1, 2};
  const auto cost = [&](uint32_t axis) {
    Dim3 line{1, 1, 1};
    line[axis] = warpSize;
    return extents[axis] == 1 ? INFINITY
                              : warpCost(profile, {0, 1, 2}, line, {warpSize, warpSize, warpSize});
  };
  const std::array costs{cost(0), cost(1), cost(2)};
  for (const unsigned rank : {1, 2, 1})
    if (costs[axes[rank]] < clearGain * costs[axes[rank - 1]])
      std::swap(axes[rank], axes[rank - 1]);
  return axes;
}

Tile chooseTile(const Function& thread, const ThreadProfile& profile, const Facts& facts,
                const Dim3& axes, const Extents& extents, double largest) {
  Tile tile{.width = contiguousWidth(thread, profile, facts, axes[0])};
  tile.isContiguous = tile.width > 1;
  const bool hasRows = extents[axes[1]] >= 4 * longestSide;
  const bool reusesAcross = reuseAlong(profile, axes[0], tile.isContiguous) >= muchReuse;
  const bool reusesDown = hasRows && reuseAlong(profile, axes[1], true) >= muchReuse;
  double bytes = 0;
  double heldValues = 0;
  for (const Access& access : profile.accesses) {
    bytes += access.inst->is(Op::Load) ? access.count * access.bytes : 0;
    heldValues +=
        access.strides[axes[0]] != 0 && access.inst->is(Op::Load) ? access.bytes / 4.0 : 0;
  }
  if ((reusesAcross && !tile.isContiguous) || (!hasRows && !tile.isContiguous))
    tile.width = longestSide;
  if (reusesDown)
    tile.height = longestSide;
  // Enough loads in flight to cover the memory's latency.
  while (hasRows && tile.height < longestSide && bytes * tile.area() < 1.5 * widestAccess)
    tile.height *= 2;

  const bool reuses = reusesAcross || reusesDown;
  if (!reuses && profile.work > longThread)
    return {};
  largest = std::min(largest, (reuses ? sizeLimitWithReuse : sizeLimit) / (profile.size + 1));
  if (!reusesDown)
    largest = std::min(largest, registerLimit / (heldValues + 1));
  while (tile.width > 1 && extents[axes[0]] < 4 * int64_t{tile.width})
    tile.width /= 2;
  while (tile.area() > 1 && tile.area() > largest)
    (tile.height > 1 ? tile.height : tile.width) /= 2;
  return tile;
}

} // namespace cujit::passes
