#include "passes/patch_loop.h"

#include "passes/lockstep.h"
#include "passes/logical_thread.h"

namespace cujit::passes {
namespace {

using ir::SpecialRegister;

/// Boxes that together hold what is in `outer` and not in `inner`.
std::vector<Box> rimOf(Box outer, const Box& inner, const Dim3& axes) {
  std::vector<Box> slabs;
  for (const uint32_t axis : llvm::reverse(axes)) {
    const Range whole = outer[axis];
    for (const Range side :
         {Range{whole.low, inner[axis].low - 1}, {inner[axis].high + 1, whole.high}}) {
      outer[axis] = side;
      if (!side.isEmpty())
        slabs.push_back(outer);
    }
    outer[axis] = inner[axis];
  }
  return slabs;
}

class PatchLoop {
public:
  PatchLoop(Builder& builder, const Function& thread, const Tiling* tiling, const Mapping& mapping,
            const Facts& facts)
      : builder(builder), thread(thread), tiling(tiling), mapping(mapping),
        threadInBlock(special(SpecialRegister::ThreadX)) {
    for (unsigned rank = 0; rank < 3; ++rank) {
      Inst* side = builder.i64(mapping.patch[rank]);
      tileCounts.push_back(mapping.tileCounts[rank] != 0 ? builder.i64(mapping.tileCounts[rank])
                                                         : extent(facts, mapping.axes[rank]));
      patchSides.push_back(side);
      Inst* lastTile = builder.sub(tileCounts.back(), builder.i64(1));
      patchCounts.push_back(builder.add(builder.binary(Op::UDiv, lastTile, side), builder.i64(1)));
    }
    placeInPatch = digits(threadInBlock, patchSides);
  }

  void build() {
    Inst* first = special(SpecialRegister::BlockX);
    if (mapping.mostPatches == 1) {
      runPatch(first);
    } else {
      Inst* count = builder.mul(builder.mul(patchCounts[0], patchCounts[1]), patchCounts[2]);
      count = builder.add(below2To31(count), builder.i64(mapping.edgePatches));
      emitFor(builder, first, count, special(SpecialRegister::GridDimX),
              [&](Inst* patch) { runPatch(patch); });
    }
    builder.returnValues({});
  }

private:
  Inst* special(SpecialRegister which) {
    return builder.resize(builder.special(which), Scalar::I64, true);
  }

  /// Changes nothing for a launch with so few threads, but tells range analysis.
  Inst* below2To31(Inst* value) { return builder.bitAnd(value, builder.i64(INT32_MAX)); }

  Inst* extent(const Facts& facts, uint32_t axis) {
    Inst* blocks = readShape(builder, facts, facts.layout.grid(axis));
    Inst* threads = builder.mul(blocks, readShape(builder, facts, facts.layout.block(axis)));
    return builder.binary(Op::SMax, below2To31(threads), builder.i64(1));
  }

  /// The number is below the product of the bases.
  Insts digits(Inst* number, llvm::ArrayRef<Inst*> bases) {
    Insts result;
    for (size_t i = 0; i < bases.size(); ++i) {
      if (llvm::all_of(bases.drop_front(i + 1), [](Inst* base) { return base->isConst(1); })) {
        result.push_back(std::exchange(number, builder.i64(0)));
        continue;
      }
      result.push_back(builder.binary(Op::URem, number, bases[i]));
      number = builder.binary(Op::UDiv, number, bases[i]);
    }
    return result;
  }

  void runPatch(Inst* patch) {
    if (mapping.edgePatches == 0)
      return runTile(patch);
    Inst* edgeCount = builder.i64(mapping.edgePatches);
    Block* onRim = continueIf(builder, builder.binary(Op::SLe, edgeCount, patch));
    runTile(builder.sub(patch, edgeCount));
    Block* tileEnd = builder.block();
    builder.resume(onRim);
    runRim(builder.add(builder.mul(patch, builder.i64(Mapping::blockSize)), threadInBlock));
    joinEdges(builder, {{tileEnd}, {builder.block()}});
  }

  void runTile(Inst* patch) {
    Insts place = digits(patch, patchCounts);
    Inst* exists = builder.boolean(true);
    for (unsigned rank = 0; rank < 3; ++rank) {
      place[rank] = builder.add(builder.mul(place[rank], patchSides[rank]), placeInPatch[rank]);
      exists = builder.bitAnd(exists, builder.slt(place[rank], tileCounts[rank]));
    }
    emitIf(builder, exists, [&] {
      if (!tiling)
        return runLogicalThread(builder, thread, byAxis(place));
      std::vector<Insts> coordinates;
      for (uint32_t row = 0; row < tiling->tile.height; ++row)
        for (uint32_t column = 0; column < tiling->tile.width; ++column)
          coordinates.push_back(coordinatesInTile(place, column, row));
      runInLockstep(builder, *tiling->thread, *tiling->divergence, coordinates, tiling->tile.width);
    });
  }

  Insts coordinatesInTile(const Insts& place, uint32_t column, uint32_t row) {
    const Tile& tile = tiling->tile;
    const Dim3 scales{tile.isContiguous ? tile.width : 1, tile.height, 1};
    const Dim3 offsets{tile.isContiguous ? column : column * mapping.tileCounts[0], row, 0};
    Insts coordinates;
    for (unsigned rank = 0; rank < 3; ++rank) {
      // The start is a multiple of the scale. In this form, divisions can be shared.
      Inst* start = builder.i64(tiling->interior[mapping.axes[rank]].low / scales[rank]);
      Inst* first = builder.mul(builder.add(place[rank], start), builder.i64(scales[rank]));
      coordinates.push_back(builder.add(first, builder.i64(offsets[rank])));
    }
    return byAxis(coordinates);
  }

  void runRim(Inst* index) {
    std::vector<Edge> found;
    int64_t start = 0;
    for (const Box& slab : rimOf(tiling->active, tiling->interior, mapping.axes)) {
      const int64_t end = start + volumeOf(slab);
      Block* later = continueIf(builder, builder.slt(index, builder.i64(end)));
      Insts lengths;
      for (const uint32_t axis : mapping.axes)
        lengths.push_back(builder.i64(lengthOf(slab[axis])));
      Insts coordinates = byAxis(digits(builder.sub(index, builder.i64(start)), lengths));
      for (const auto [coordinate, range] : llvm::zip(coordinates, slab))
        coordinate = builder.add(coordinate, builder.i64(range.low));
      found.push_back({builder.block(), coordinates, builder.location});
      builder.resume(later);
      start = end;
    }
    Block* idle = builder.block();
    runLogicalThread(builder, thread, joinEdges(builder, found));
    joinEdges(builder, {{builder.block()}, {idle}});
  }

  Insts byAxis(const Insts& byRank) const {
    Insts result(3);
    for (unsigned rank = 0; rank < 3; ++rank)
      result[mapping.axes[rank]] = byRank[rank];
    return result;
  }

  Builder& builder;
  const Function& thread;
  const Tiling* tiling;
  const Mapping& mapping;
  Inst* threadInBlock;
  /// By rank.
  Insts tileCounts;
  Insts patchSides;
  Insts patchCounts;
  Insts placeInPatch;
};

} // namespace

int64_t volumeOf(const Box& box) { return lengthOf(box[0]) * lengthOf(box[1]) * lengthOf(box[2]); }

FunctionPointer buildPatchLoop(const Function& thread, const Tiling* tiling, const Mapping& mapping,
                               const Facts& facts) {
  return buildLike(thread, [&](Builder& builder) {
    PatchLoop(builder, thread, tiling, mapping, facts).build();
  });
}

} // namespace cujit::passes
