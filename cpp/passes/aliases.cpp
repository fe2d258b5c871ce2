#include "passes/aliases.h"

#include "passes/memory_use.h"
#include "passes/rewrite.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace cujit::passes {

unsigned separateArrays(Function& function, llvm::ArrayRef<ir::Buffer> buffers, bool isDisjoint) {
  const MemoryUse memory(function);
  llvm::SmallPtrSet<const Region*, 2> inDynamicMemory;
  forEachInst(function, [&](const Inst& inst) {
    if (inst.is(Op::Address) && buffers[inst.immediate].space == ir::Space::DynamicShared)
      inDynamicMemory.insert(&memory.regionOf(&inst));
  });
  const auto areApart = [&](const Region& first, const Region& second) {
    return &first != &second && !first.escapes && !second.escapes &&
           !(inDynamicMemory.contains(&first) && inDynamicMemory.contains(&second)) &&
           (isDisjoint || first.slots.empty() || second.slots.empty());
  };
  return replaceInsts(function, [&](Builder& builder, const Inst& inst) -> Inst* {
    const bool isApart = inst.is(Op::MayAlias) && areApart(memory.regionOf(inst.operands[0]),
                                                           memory.regionOf(inst.operands[1]));
    return isApart ? builder.boolean(false) : nullptr;
  });
}

} // namespace cujit::passes
