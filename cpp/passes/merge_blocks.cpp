#include "passes/merge_blocks.h"

#include "passes/addresses.h"
#include "passes/logical_thread.h"
#include "passes/patch_loop.h"
#include "passes/simplify.h"
#include "passes/specialize.h"
#include "passes/spread_loops.h"
#include "support/text.h"

namespace cujit::passes {
namespace {

/// Per multiprocessor: the threads that it holds, and those that keep it busy.
constexpr unsigned residentThreads = 2048;
constexpr unsigned busyThreads = 896;
/// A launch with fewer threads than this gains only from combining its atomics.
constexpr double smallLaunch = 1 << 15;
/// In instructions: a thread that does less is over before the next block can start.
constexpr double shortThread = 120;
constexpr size_t largestThread = 4000;
/// What an extent is taken to be when it varies from launch to launch.
constexpr int64_t assumedBlocks = 256;
constexpr int64_t longRow = 1024;
constexpr double clearGain = 0.6;

class Merger {
public:
  Merger(const Function& root, const MergeContext& context)
      : context(context), facts(context.facts), limits(limitsOf(facts)),
        thread(extractLogicalThread(root, facts)) {}

  std::optional<Merged> run(FunctionPointer& root) {
    if (!findActiveBox())
      return std::nullopt;
    context.reduce(thread, premisesFor(active));
    if (isPinned && facts.isDisjoint && context.switches.allows(Pass::Spread))
      spreadLoops();
    const ThreadProfile profile(*thread, Ranges(*thread, premisesFor(active)), active);
    mapping.axes = chooseAxes(profile, extents);
    mapping.patch = choosePatch(profile, mapping.axes, extents);
    if (context.switches.allows(Pass::Atomics) && facts.isDisjoint)
      merged.atomicTargets =
          findAtomicTargets(*thread, profile, facts, premisesFor(active), threads());
    if (isPinned && threads() < smallLaunch && merged.atomicTargets.empty())
      return std::nullopt;
    const std::optional<Tiling> tiling = chooseTiling(profile);
    const bool isShort =
        profile.work <= shortThread && threads() >= 2.0 * resident(residentThreads);
    if (!tiling && !isShort && merged.atomicTargets.empty() && !isSpread && !improvesWarps(profile))
      return std::nullopt;

    if (tiling)
      coverWith(*tiling, profile);
    if (!merged.atomicTargets.empty()) {
      mapping.fullGrid = resident(blocksPerMultiprocessor(merged.atomicTargets));
      mapping.mostPatches = UINT32_MAX;
    } else if (!tiling && isShort) {
      mapping.fullGrid = resident(residentThreads / Mapping::blockSize);
      mapping.mostPatches = profile.work <= shortThread / 3 ? 8 : 4;
    }
    if (!tiling)
      context.unroll(thread, premisesFor(active));
    root = buildPatchLoop(*thread, tiling ? &*tiling : nullptr, mapping, facts);
    if (isPinned)
      merged.mostBlocks = mapping.physicalShape({}).grid[0];
    merged.description = describe(tiling);
    return std::move(merged);
  }

private:
  Premises premisesFor(const Box& box) const { return {&facts, limits, {box[0], box[1], box[2]}}; }
  uint32_t resident(unsigned each) const { return each * context.multiprocessors; }

  double threads() const {
    return context.switches.isEager ? 1e9
                                    : static_cast<double>(extents[0] * extents[1] * extents[2]);
  }

  bool findActiveBox() {
    for (unsigned axis = 0; axis < 3; ++axis)
      active[axis] = {
          0, std::min<int64_t>(int64_t{limits.grid[axis]} * limits.block[axis], INT32_MAX) - 1};
    removeDeadCode(*thread);
    const Ranges ranges(*thread, premisesFor(active));
    for (unsigned axis = 0; axis < 3; ++axis) {
      const std::optional<Range> used = ranges.whileActive(axis);
      if (!used)
        return false;
      const std::optional<uint64_t> block = facts.value(facts.layout.block(axis));
      const bool isKnown = block && facts.value(facts.layout.grid(axis));
      active[axis].high = isKnown ? used->high : active[axis].high;
      extents[axis] = isKnown ? lengthOf(active[axis]) : assumedBlocks * block.value_or(16);
      knownExtents[axis] = isKnown ? static_cast<uint32_t>(extents[axis]) : 0;
      isPinned &= isKnown;
    }
    return true;
  }

  void spreadLoops() {
    for (unsigned nested = 0; nested < 3 && spreadOutermostLoop(); ++nested)
      context.reduce(thread, premisesFor(active));
  }

  bool spreadOutermostLoop() {
    if (ControlFlow(*thread).loops().empty())
      return false;
    const Ranges ranges(*thread, premisesFor(active));
    for (unsigned axis = 0; axis < 3; ++axis) {
      const int64_t length = int64_t{limits.grid[axis]} * limits.block[axis];
      const int64_t longest = INT32_MAX / (volumeOf(active) / extents[axis]);
      const std::optional<int64_t> spread = extents[axis] == length
                                                ? spreadLoop(*thread, ranges, axis, length, longest)
                                                : std::nullopt;
      if (spread) {
        active[axis].high = *spread - 1;
        extents[axis] = knownExtents[axis] = static_cast<uint32_t>(*spread);
        return isSpread = true;
      }
    }
    return false;
  }

  bool improvesWarps(const ThreadProfile& profile) const {
    Dim3 block{};
    for (unsigned axis = 0; axis < 3; ++axis)
      block[axis] = facts.value(facts.layout.block(axis)).value_or(axis == 0 ? 32 : 8);
    // A multiprocessor holds few blocks, so tiny ones leave it mostly empty.
    const bool wastesRoom = volume(block) < 64 && threads() >= resident(residentThreads);
    return context.switches.isEager || wastesRoom ||
           (threads() >= resident(Mapping::blockSize) &&
            warpCost(profile, mapping.axes, mapping.patch, extents) <
                clearGain * warpCost(profile, {0, 1, 2}, block, extents));
  }

  std::optional<Tiling> chooseTiling(const ThreadProfile& outer) {
    for (unsigned rank = 0; rank < 3; ++rank)
      mapping.tileCounts[rank] = knownExtents[mapping.axes[rank]];
    const double largest = threads() / resident(busyThreads);
    if (!context.switches.allows(Pass::Tile) || !isPinned || largest < 2 || outer.hasLocalBuffers)
      return std::nullopt;
    Tiling tiling{.interior = outer.interior, .active = active, .thread = copyFunction(*thread)};
    const Premises premises = premisesFor(tiling.interior);
    context.reduce(tiling.thread, premises);
    context.unroll(tiling.thread, premises);
    splitAddresses(*tiling.thread);
    simplify(tiling.thread);
    const ThreadProfile inner(*tiling.thread, Ranges(*tiling.thread, premises), tiling.interior);
    tiling.tile = chooseTile(*tiling.thread, inner, facts, mapping.axes, extents, largest);

    std::array<Variation, 3> variations{};
    variations[mapping.axes[0]] = tiling.tile.width > 1 ? 1 : 0;
    variations[mapping.axes[1]] = tiling.tile.height > 1 ? 2 : 0;
    tiling.divergence = std::make_unique<Divergence>(*tiling.thread, variations);
    if (tiling.tile.area() == 1 || !tiling.divergence->canRunInStep() ||
        !sharesLoads(tiling, inner) || !fitInterior(tiling) || hasCostlyRim(tiling))
      return std::nullopt;
    return tiling;
  }

  /// Threads that take turns at all their accesses would gain nothing from being in one tile.
  static bool sharesLoads(const Tiling& tiling, const ThreadProfile& profile) {
    return llvm::any_of(profile.accesses, [&](const Access& access) {
      return !tiling.divergence->isInRegion(access.inst->parent);
    });
  }

  /// The ends of rows are run apart, and fetch their memory a second time. A tile that shares no
  /// rows gains too little to make up for that, unless they are long.
  bool hasCostlyRim(const Tiling& tiling) const {
    const uint32_t axis = mapping.axes[0];
    return tiling.tile.height == 1 && tiling.interior[axis] != active[axis] &&
           extents[axis] < longRow && extents[mapping.axes[1]] > 1;
  }

  /// Shrinks the interior to whole, aligned tiles.
  bool fitInterior(Tiling& tiling) const {
    for (const unsigned rank : {0, 1}) {
      Range& range = tiling.interior[mapping.axes[rank]];
      const int64_t side = rank == 0 ? tiling.tile.width : tiling.tile.height;
      range.low = (range.low + side - 1) / side * side;
      range.high -= (range.high + 1) % side;
      if (range.isEmpty())
        return false;
    }
    return true;
  }

  void coverWith(const Tiling& tiling, const ThreadProfile& profile) {
    const Dim3 sides{tiling.tile.width, tiling.tile.height, 1};
    Extents tileCounts{};
    for (const auto [rank, axis] : llvm::enumerate(mapping.axes)) {
      tileCounts[axis] = lengthOf(tiling.interior[axis]) / sides[rank];
      mapping.tileCounts[rank] = static_cast<uint32_t>(tileCounts[axis]);
    }
    mapping.patch = choosePatch(profile, mapping.axes, tileCounts);
    const int64_t rim = volumeOf(active) - volumeOf(tiling.interior);
    mapping.edgePatches =
        static_cast<uint32_t>((rim + Mapping::blockSize - 1) / Mapping::blockSize);
  }

  std::string describe(const std::optional<Tiling>& tiling) const {
    std::string text =
        concat("blocks of ", mapping.patch[0], " x ", mapping.patch[1], " x ", mapping.patch[2],
               " threads, with lanes along ", "xyz"[mapping.axes[0]]);
    if (isSpread)
      text += "; each iteration of the grid-stride loop is a thread";
    if (tiling)
      text +=
          concat("; each thread runs a tile of ", tiling->tile.width, " x ", tiling->tile.height);
    if (mapping.mostPatches == UINT32_MAX)
      text += concat("; at most ", mapping.fullGrid, " blocks start");
    else if (mapping.mostPatches > 1)
      text += concat("; up to ", mapping.mostPatches, " blocks are merged");
    return text;
  }

  const MergeContext& context;
  const Facts& facts;
  ShapeLimits limits;
  FunctionPointer thread;
  Box active;
  Extents extents{};
  Dim3 knownExtents{};
  bool isPinned = true;
  bool isSpread = false;
  Merged merged;
  Mapping& mapping = merged.mapping;
};

} // namespace

std::optional<Merged> mergeBlocks(FunctionPointer& root, const MergeContext& context) {
  if (!context.facts.hasFewThreads || sizeOf(*root) > largestThread)
    return std::nullopt;
  return Merger(*root, context).run(root);
}

} // namespace cujit::passes
