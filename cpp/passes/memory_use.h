// Which array each pointer of a function points into, and what the function does with each.
#pragma once

#include "passes/control_flow.h"

namespace cujit::passes {

/// Memory that some pointers lead to. Arrays that meet in one variable form one region.
struct Region {
  /// The launch slots that hold their addresses.
  llvm::SmallVector<uint32_t, 1> slots;
  bool hasBuffer = false;
  /// A pointer comes from, or goes to, a place that cannot be followed.
  bool escapes = false;
  bool isLoaded = false;
  bool isStored = false;
  std::vector<Inst*> atomics;

  bool isWritten() const { return escapes || isStored || !atomics.empty(); }
  /// It may be any memory at all.
  bool isUntraceable() const { return escapes && (isLoaded || isStored || !atomics.empty()); }
};

class MemoryUse {
public:
  explicit MemoryUse(const Function& function);

  const Region& regionOf(const Inst* pointer) const { return all[positions[pointer->id]]; }
  llvm::ArrayRef<Region> regions() const { return all; }

private:
  void note(Inst& inst);

  std::vector<uint32_t> positions;
  std::vector<Region> all;
};

} // namespace cujit::passes
