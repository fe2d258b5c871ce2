// What follows from a launch whose written arrays overlap no other: an array that the kernel only
// reads does not change, and the others can be kept in registers between accesses.
//
// Threads that talk through memory must still see each other. So a barrier, or an atomic whose
// result is used, keeps written arrays in memory, and a fence or a poll keeps all of them there.
#pragma once

#include "passes/control_flow.h"

namespace cujit::passes {

struct MemoryFacts {
  unsigned readOnlyLoads = 0;
  /// The slots of the arrays that are reached in no other way.
  std::vector<uint32_t> exclusiveSlots;
};

/// Marks the root's loads of memory that does not change.
MemoryFacts applyMemoryFacts(const ir::Module& module);

} // namespace cujit::passes
