#include "passes/memory_use.h"

#include <llvm/ADT/IntEqClasses.h>

namespace cujit::passes {
namespace {

bool isPointer(const Inst* value) { return value->type == Scalar::Ptr; }

bool forwardsPointer(const Inst& inst) {
  return inst.is(Op::Offset) || inst.is(Op::Phi) || inst.is(Op::Select);
}

llvm::IntEqClasses groupPointers(const Function& function) {
  llvm::IntEqClasses classes(static_cast<unsigned>(function.instCount()));
  llvm::DenseMap<std::pair<unsigned, uint64_t>, uint32_t> firstReads;
  forEachInst(function, [&](const Inst& inst) {
    if (inst.is(Op::Hidden) || inst.is(Op::Address)) {
      const std::pair key{static_cast<unsigned>(inst.op), inst.immediate};
      classes.join(inst.id, firstReads.try_emplace(key, inst.id).first->second);
    }
    if (isPointer(&inst) && forwardsPointer(inst))
      for (const Inst* operand : inst.operands)
        if (isPointer(operand) && !operand->isConst(0))
          classes.join(inst.id, operand->id);
  });
  return classes;
}

} // namespace

MemoryUse::MemoryUse(const Function& function) : positions(function.instCount()), all(1) {
  // Region 0 is all that no slot or buffer accounts for: parameters and constant addresses.
  all.front().escapes = true;
  const llvm::IntEqClasses classes = groupPointers(function);
  forEachInst(function, [&](const Inst& inst) {
    if (!isPointer(&inst))
      return;
    uint32_t& position = positions[classes.findLeader(inst.id)];
    if (position == 0) {
      position = static_cast<uint32_t>(all.size());
      all.emplace_back();
    }
    positions[inst.id] = position;
  });
  forEachInst(function, [&](Inst& inst) { note(inst); });
}

void MemoryUse::note(Inst& inst) {
  Region& own = all[positions[inst.id]];
  if (isPointer(&inst)) {
    if (inst.is(Op::Hidden) && !llvm::is_contained(own.slots, inst.immediate))
      own.slots.push_back(static_cast<uint32_t>(inst.immediate));
    own.hasBuffer |= inst.is(Op::Address);
    own.escapes |= !inst.is(Op::Hidden) && !inst.is(Op::Address) && !forwardsPointer(inst);
  }
  for (const auto [position, operand] : llvm::enumerate(inst.operands)) {
    if (!isPointer(operand))
      continue;
    Region& region = all[positions[operand->id]];
    if (inst.is(Op::Load) || inst.is(Op::Print))
      region.isLoaded = true;
    else if (inst.is(Op::Store) && position == 0)
      region.isStored = true;
    else if (inst.is(Op::Atomic) && position == 0)
      region.atomics.push_back(&inst);
    else if (forwardsPointer(inst))
      own.escapes |= !operand->parent && !operand->isConst(0);
    else if (!llvm::is_contained({Op::Bind, Op::Eq, Op::Ne, Op::Distance, Op::MayAlias}, inst.op))
      region.escapes = true;
  }
}

} // namespace cujit::passes
