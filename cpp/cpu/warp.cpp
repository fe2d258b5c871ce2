#include "cpu/warp.h"

namespace cujit::cpu {
namespace {

using ir::WarpOp;
using Requests = std::span<WarpRequest, warpSize>;

uint32_t lanesHolding(Requests requests, uint32_t lanes, uint64_t value) {
  uint32_t holding = 0;
  forEachLane(lanes, [&](unsigned lane) {
    holding |= static_cast<uint32_t>(requests[lane].value == value) << lane;
  });
  return holding;
}

/// A lane whose source is outside the warp, or takes no part, keeps its own value.
uint32_t shuffle(Requests requests, uint32_t lanes, unsigned lane) {
  const unsigned argument = requests[lane].argument % warpSize;
  unsigned source = argument;
  if (requests[lane].op == WarpOp::ShuffleUp)
    source = lane - argument;
  else if (requests[lane].op == WarpOp::ShuffleDown)
    source = lane + argument;
  else if (requests[lane].op == WarpOp::ShuffleXor)
    source = lane ^ argument;
  const bool isPresent = source < warpSize && (lanes >> source & 1U) != 0;
  return static_cast<uint32_t>(requests[isPresent ? source : lane].value);
}

/// For the operations that give every lane the same.
uint32_t commonResult(Requests requests, uint32_t lanes, const WarpRequest& first) {
  const auto holding = [&](uint64_t value) { return lanesHolding(requests, lanes, value); };
  switch (first.op) {
  case WarpOp::ActiveMask: return lanes;
  case WarpOp::All: return holding(0) == 0 ? 1 : 0;
  case WarpOp::Any: return holding(1) != 0 ? 1 : 0;
  case WarpOp::Uniform: return holding(first.value) == lanes ? 1 : 0;
  case WarpOp::Ballot: return holding(1);
  case WarpOp::MatchAll: return holding(first.value) == lanes ? lanes : 0;
  default: return 0;
  }
}

} // namespace

void performWarpOperation(Requests requests, uint32_t lanes) {
  const WarpRequest& first = requests[static_cast<size_t>(std::countr_zero(lanes))];
  const bool isShuffle = first.op >= WarpOp::ShuffleIndex && first.op <= WarpOp::ShuffleXor;
  const uint32_t common = commonResult(requests, lanes, first);
  forEachLane(lanes, [&](unsigned lane) {
    WarpRequest& request = requests[lane];
    if (isShuffle)
      request.result = shuffle(requests, lanes, lane);
    else if (request.op == WarpOp::MatchAny)
      request.result = lanesHolding(requests, lanes, request.value);
    else
      request.result = common;
  });
}

} // namespace cujit::cpu
