// Chooses the shapes of warps, patches and tiles from a logical thread's profile.
#pragma once

#include "passes/mapping.h"
#include "passes/thread_profile.h"

namespace cujit::passes {

/// By logical axis.
using Extents = std::array<int64_t, 3>;

/// The memory sectors that a warp's accesses touch per thread that has work, for blocks of this
/// shape whose ranks lie along these axes.
double warpCost(const ThreadProfile& profile, const Dim3& axes, const Dim3& block,
                const Extents& extents);

Dim3 choosePatch(const ThreadProfile& profile, const Dim3& axes, const Extents& extents);

/// Puts first the axis along which memory is most nearly contiguous.
Dim3 chooseAxes(const ThreadProfile& profile, const Extents& extents);

struct Tile {
  /// Logical threads along the first and the second rank.
  uint32_t width = 1;
  uint32_t height = 1;
  /// Whether those along the first rank are neighbours. That pays only with wide accesses.
  bool isContiguous = false;

  uint32_t area() const { return width * height; }
};

/// The thread's addresses are already split. At most `largest` logical threads.
Tile chooseTile(const Function& thread, const ThreadProfile& profile, const Facts& facts,
                const Dim3& axes, const Extents& extents, double largest);

} // namespace cujit::passes
