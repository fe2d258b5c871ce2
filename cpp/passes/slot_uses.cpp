#include "passes/slot_uses.h"

#include "passes/memory_use.h"

namespace cujit::passes {
namespace {

bool isDivision(Op op) { return op >= Op::SDiv && op <= Op::URem; }

/// The operations of index arithmetic, as opposed to those that mix bits.
bool carriesMagnitude(Op op) {
  return op == Op::Phi || op == Op::Select || (op >= Op::Add && op <= Op::Mul) ||
         (op >= Op::SMin && op <= Op::AShr) || (op >= Op::SExt && op <= Op::Trunc);
}

bool isFixedForLaunch(const Inst* value) {
  return value->isConst() || value->is(Op::Hidden) ||
         (value->is(Op::SExt) && value->operands[0]->is(Op::Hidden));
}

} // namespace

SlotUses::SlotUses(const ir::Module& module) {
  for (const auto& function : module.functions) {
    forEachInst(*function, [&](const Inst& inst) {
      if (inst.is(Op::Hidden))
        note(inst.immediate, SlotUse::Data);
      if (inst.is(Op::Special) && inst.mode<ir::SpecialRegister>() < ir::SpecialRegister::Lane)
        readsAxis[inst.immediate % 3] = true;
    });
    const MemoryUse memory(*function);
    for (const Region& region : memory.regions())
      for (const uint32_t slot : region.slots)
        note(slot, region.isWritten() ? SlotUse::Written : SlotUse::Data);
  }
  traceIntegers(module.root());
}

void SlotUses::traceIntegers(const Function& function) {
  std::vector<SlotUse> reached(function.instCount());
  std::vector<const Inst*> pending;
  const auto reach = [&](const Inst* value, SlotUse use) {
    if (isInteger(value->type) && value->type != Scalar::Bool && reached[value->id] < use) {
      reached[value->id] = use;
      pending.push_back(value);
    }
  };
  forEachInst(function, [&](const Inst& inst) {
    const auto& operands = inst.operands;
    if (inst.is(Op::Offset) || isDivision(inst.op))
      reach(operands[1], inst.is(Op::Offset) ? SlotUse::Index : SlotUse::Bound);
    // Bounds checks compare unsigned, and wraparound compares with zero: neither is a bound.
    const bool isOrdering = inst.is(Op::SLt) || inst.is(Op::SLe);
    if (isOrdering && !operands[0]->isConst() && !operands[1]->isConst())
      for (const Inst* operand : operands)
        reach(operand, SlotUse::Bound);
  });
  while (!pending.empty()) {
    const Inst& inst = *pending.back();
    pending.pop_back();
    if (inst.is(Op::Hidden))
      note(inst.immediate, reached[inst.id]);
    if (!carriesMagnitude(inst.op))
      continue;
    const bool scalesIndex = inst.is(Op::Mul) && !llvm::all_of(inst.operands, isFixedForLaunch);
    for (const Inst* operand : inst.operands)
      reach(operand, scalesIndex && isFixedForLaunch(operand) ? SlotUse::Bound : reached[inst.id]);
  }
}

} // namespace cujit::passes
