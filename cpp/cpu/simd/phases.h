#pragma once

#include "cpu/simd/group.h"

namespace cujit::cpu::simd {

/// A phase function takes a group function's parameters, and then these.
enum PhaseParameter : uint8_t {
  /// 0 at first, and then what the last call returned. It includes the bits of its Pause.
  PhaseNumber = TallyPointer + 1,
  /// Where the group keeps its values from one phase to the next.
  SavedValues,
  LocalMemory,
};

constexpr uint32_t finishedPhase = 1U << 31U;
constexpr unsigned frameAlignment = 256;

struct Phases {
  llvm::Function* function;
  uint64_t savedBytes = 0;
  uint64_t localBytes = 0;
};

bool pauses(const llvm::Function& group);

/// Replaces a group function by one that returns at each pause, and goes on from there when it is
/// next called. A block then runs as a loop over its groups for each phase.
Phases splitIntoPhases(llvm::Function& group);

} // namespace cujit::cpu::simd
