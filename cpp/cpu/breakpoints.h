#pragma once

#include "support/launch_shape.h"

#include <map>

namespace cujit::cpu {

/// A GPU stops at `breakpoint()` once for a whole warp. Here its threads come one after another, so
/// only the first to make each visit stops.
class Breakpoints {
public:
  /// `rank` is the thread's place in its block.
  bool shouldStop(uint32_t site, const Dim3& block, uint32_t rank);

private:
  Dim3 currentBlock{};
  /// By site and thread.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> visits;
  /// By site and warp.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> stops;
};

} // namespace cujit::cpu
