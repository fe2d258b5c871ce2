#pragma once

#include "ir/op.h"
#include "support/launch_shape.h"

#include <bit>
#include <span>

namespace cujit::cpu {

constexpr unsigned warpSize = 32;

/// Whether no warp of the block spans several rows.
inline bool hasWarpsAlongX(const Dim3& block) {
  return block[0] % warpSize == 0 || volume(block) == block[0];
}

/// One lane's part in a warp operation.
struct WarpRequest {
  ir::WarpOp op = ir::WarpOp::Sync;
  uint32_t mask = 0;
  uint64_t value = 0;
  uint32_t argument = 0;
  uint32_t result = 0;
};

template <typename Visit>
void forEachLane(uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// Fills in the result of each of `lanes`, which all ask for the same operation.
void performWarpOperation(std::span<WarpRequest, warpSize> requests, uint32_t lanes);

} // namespace cujit::cpu
