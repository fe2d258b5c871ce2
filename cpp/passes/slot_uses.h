// What a kernel does with each launch slot, which decides what is worth knowing about its value.
#pragma once

#include "passes/control_flow.h"

#include <array>

namespace cujit::passes {

enum class SlotUse : uint8_t {
  None,
  Data,
  Index,   ///< an integer that is added into an address
  Bound,   ///< an integer that bounds, divides or scales an index
  Written, ///< an address that the kernel can write through
};

class SlotUses {
public:
  explicit SlotUses(const ir::Module& module);

  SlotUse operator[](size_t slot) const { return uses.lookup(slot); }

  std::array<bool, 3> readsAxis{};

private:
  void note(uint64_t slot, SlotUse use) { uses[slot] = std::max(uses[slot], use); }
  void traceIntegers(const Function& function);

  llvm::DenseMap<uint64_t, SlotUse> uses;
};

} // namespace cujit::passes
