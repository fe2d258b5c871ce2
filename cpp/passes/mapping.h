// How the threads that a launch asks for are dealt to the threads that run.
//
// The logical threads form a box, with cuda.grid(3) as coordinates. Each physical thread runs a
// tile of them, and each physical block a patch of tiles. The patches are numbered along one axis.
#pragma once

#include "support/launch_shape.h"

#include <algorithm>

namespace cujit::passes {

/// Each array is indexed by rank: first the axis along which a warp's lanes lie.
struct Mapping {
  /// The logical axis of each rank.
  Dim3 axes{0, 1, 2};
  Dim3 block{1, 1, 1};
  Dim3 tile{1, 1, 1};
  /// Logical threads from here on are known to do nothing; 0 where that is unknown.
  Dim3 activeEnd{};
  /// A tile's threads are neighbours along the first rank too, instead of a block's width apart.
  bool isLaneAdjacent = false;
  /// Unless 0, at most this many blocks start, and each runs patch after patch.
  uint32_t blockLimit = 0;

  uint64_t extent(unsigned rank, const LaunchShape& logical) const {
    const uint32_t axis = axes[rank];
    return activeEnd[rank] != 0 ? activeEnd[rank]
                                : uint64_t{logical.grid[axis]} * logical.block[axis];
  }

  uint32_t patch(unsigned rank) const { return block[rank] * tile[rank]; }

  uint64_t patchCount(const LaunchShape& logical) const {
    uint64_t count = 1;
    for (unsigned rank = 0; rank < 3; ++rank)
      if (const uint64_t length = extent(rank, logical); length > patch(rank))
        count *= (length + patch(rank) - 1) / patch(rank);
    return count;
  }

  LaunchShape physicalShape(const LaunchShape& logical) const {
    const auto count = static_cast<uint32_t>(patchCount(logical));
    return {.grid = {blockLimit != 0 ? std::min(count, blockLimit) : count, 1, 1},
            .block = {static_cast<uint32_t>(volume(block)), 1, 1}};
  }
};

} // namespace cujit::passes
