// How the threads that a launch asks for are dealt to the threads that run.
//
// The logical threads form a box, with cuda.grid(3) as coordinates. Each physical thread runs a
// tile of them, and a physical block runs one patch of tiles after another.
#pragma once

#include "support/launch_shape.h"

#include <algorithm>

namespace cujit::passes {

/// Each array is indexed by rank: first the axis along which a warp's lanes lie.
struct Mapping {
  static constexpr uint32_t blockSize = 256;

  /// The logical axis of each rank.
  Dim3 axes{0, 1, 2};
  /// A patch, in tiles.
  Dim3 patch{blockSize, 1, 1};
  /// How many tiles there are; 0 for as many as the launch has threads.
  Dim3 tileCounts{};
  /// Come before the others, and run the threads that belong to no tile.
  uint32_t edgePatches = 0;
  /// Past this many blocks, each takes several patches, but never more than `mostPatches`.
  uint32_t fullGrid = UINT32_MAX;
  uint32_t mostPatches = 1;

  uint32_t patchCount(const LaunchShape& logical) const {
    uint32_t count = 1;
    for (unsigned rank = 0; rank < 3; ++rank) {
      const uint32_t tiles = tileCounts[rank] != 0
                                 ? tileCounts[rank]
                                 : logical.grid[axes[rank]] * logical.block[axes[rank]];
      if (tiles > patch[rank])
        count *= (tiles - 1) / patch[rank] + 1;
    }
    return edgePatches + count;
  }

  LaunchShape physicalShape(const LaunchShape& logical) const {
    uint32_t blocks = patchCount(logical);
    if (blocks > fullGrid)
      blocks = std::max(fullGrid, (blocks - 1) / mostPatches + 1);
    return {.grid = {blocks, 1, 1}, .block = {blockSize, 1, 1}};
  }
};

} // namespace cujit::passes
