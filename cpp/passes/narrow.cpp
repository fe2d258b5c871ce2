#include "passes/narrow.h"

#include "passes/rewrite.h"

namespace cujit::passes {
namespace {

constexpr Scalar wide = Scalar::I64;
constexpr Scalar narrow = Scalar::I32;

bool keepsMeaning(Op op, Range left, Range right) {
  const bool isShortShift = Range{0, 31}.contains(right);
  switch (op) {
  case Op::Shl:
  case Op::AShr: return isShortShift;
  case Op::LShr: return isShortShift && left.isNonNegative();
  case Op::UDiv:
  case Op::URem: return left.join(right).isNonNegative();
  case Op::SDiv:
  case Op::SRem: return left.low > INT32_MIN || right.isNonNegative();
  default: return (op >= Op::Add && op <= Op::UMax) || (op >= Op::Eq && op <= Op::ULe);
  }
}

Inst* narrowInst(Builder& builder, const Inst& inst, const Ranges& ranges) {
  const auto operand = [&](unsigned i) { return builder.resize(inst.operands[i], narrow, true); };
  const auto fits = [&](unsigned i) {
    return inst.operands[i]->type == wide && ranges.operand(&inst, i).fits(narrow);
  };
  const Range left = ranges.operand(&inst, 0);
  if (inst.is(Op::Offset))
    return fits(1) ? builder.offset(inst.operands[0], operand(1), inst.immediate) : nullptr;
  if (inst.is(Op::SIToF) || (inst.is(Op::UIToF) && left.isNonNegative()))
    return fits(0) ? builder.emit(Op::SIToF, inst.type, {operand(0)}) : nullptr;
  if (!isInteger(inst.type) || !ranges.of(&inst).fits(narrow))
    return nullptr;
  if (inst.is(Op::Select) && inst.type == wide) {
    Inst* ifTrue = operand(1);
    return builder.resize(builder.select(inst.operands[0], ifTrue, operand(2)), wide, true);
  }
  if (!keepsMeaning(inst.op, left, ranges.operand(&inst, 1)) || !fits(0) || !fits(1))
    return nullptr;
  const Insts operands{operand(0), operand(1)};
  if (ir::isComparison(inst.op))
    return builder.emit(inst.op, Scalar::Bool, operands);
  const bool canWrap = inst.is(Op::Add) || inst.is(Op::Sub) || inst.is(Op::Mul);
  return builder.resize(
      builder.emit(inst.op, narrow, operands, 0, nullptr, canWrap ? ir::NoSignedWrap : 0), wide,
      true);
}

/// The wide phi becomes the extension of a narrow one, so its users need no change.
Inst* narrowPhi(Function& function, Inst& phi) {
  Inst* narrowed = function.newInst(Op::Phi, narrow);
  narrowed->parent = phi.parent;
  narrowed->location = phi.location;
  Builder builder(function);
  for (const auto [value, from] : llvm::zip(phi.operands, phi.blocks)) {
    Inst* terminator = from->terminator();
    from->insts.pop_back();
    builder.resume(from);
    builder.location = terminator->location;
    ir::addIncoming(narrowed, builder.resize(value, narrow, true), from);
    from->insts.push_back(terminator);
  }
  phi.op = Op::SExt;
  phi.operands = {narrowed};
  phi.blocks.clear();
  return narrowed;
}

unsigned narrowPhis(Function& function, const Ranges& ranges) {
  unsigned count = 0;
  for (Block* block : function.blocks) {
    Insts phis(phisOf(block));
    Insts extensions;
    for (Inst*& phi : phis) {
      if (phi->type != wide || !ranges.of(phi).fits(narrow))
        continue;
      extensions.push_back(phi);
      phi = narrowPhi(function, *phi);
    }
    block->insts.insert(std::ranges::copy(phis, block->insts.begin()).out, extensions.begin(),
                        extensions.end());
    count += extensions.size();
  }
  return count;
}

} // namespace

unsigned narrowIntegers(Function& function, const Ranges& ranges) {
  const unsigned count = replaceInsts(function, [&](Builder& builder, const Inst& inst) {
    return narrowInst(builder, inst, ranges);
  });
  return count + narrowPhis(function, ranges);
}

} // namespace cujit::passes
