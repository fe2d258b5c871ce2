#include "cpu/breakpoints.h"

#include "cpu/warp.h"
#include "support/debugger.h"

#include <utility>

namespace cujit::cpu {

bool Breakpoints::shouldStop(uint32_t site, const Dim3& block, uint32_t rank) {
  if (std::exchange(currentBlock, block) != block) {
    visits.clear();
    stops.clear();
  }
  uint64_t& stopCount = stops[{site, rank / warpSize}];
  if (++visits[{site, rank}] <= stopCount)
    return false;
  ++stopCount;
  // It may have detached since the kernel was compiled.
  return attachedDebugger() != Debugger::None;
}

} // namespace cujit::cpu
