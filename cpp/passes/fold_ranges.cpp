#include "passes/fold_ranges.h"

#include "passes/rewrite.h"

#include <llvm/Support/MathExtras.h>

namespace cujit::passes {
namespace {

Inst* foldExtreme(const Inst& inst, Range left, Range right) {
  if ((inst.is(Op::UMin) || inst.is(Op::UMax)) && !left.join(right).isNonNegative())
    return nullptr;
  const bool isMinimum = inst.is(Op::SMin) || inst.is(Op::UMin);
  if (left.high <= right.low)
    return inst.operands[isMinimum ? 0 : 1];
  return right.high <= left.low ? inst.operands[isMinimum ? 1 : 0] : nullptr;
}

bool isExactWithConstant(const Inst* value, Op op) {
  return value->is(op) && value->has(ir::NoSignedWrap) && value->operands[1]->isConst();
}

/// (x * k + c) / (d * k) is x / d for c below k. The neighbours in a tile then share one division.
Inst* divideScaled(Builder& builder, Inst* dividend, Inst* divisor, bool wantsRemainder) {
  Inst* rest = builder.zero(dividend->type);
  if (isExactWithConstant(dividend, Op::Add)) {
    rest = dividend->operands[1];
    dividend = dividend->operands[0];
  }
  if (!divisor->isConst() || !isExactWithConstant(dividend, Op::Mul))
    return nullptr;
  Inst* scale = dividend->operands[1];
  if (scale->signedValue() <= 0 || rest->immediate >= scale->immediate ||
      divisor->immediate % scale->immediate != 0)
    return nullptr;
  Inst* part = builder.binary(wantsRemainder ? Op::URem : Op::UDiv, dividend->operands[0],
                              builder.binary(Op::UDiv, divisor, scale));
  return wantsRemainder ? builder.add(builder.mul(part, scale), rest) : part;
}

Inst* foldDivision(Builder& builder, const Inst& inst, Range left, Range right) {
  Inst* dividend = inst.operands[0];
  Inst* divisor = inst.operands[1];
  const bool isSigned = inst.is(Op::SDiv) || inst.is(Op::SRem);
  const bool wantsRemainder = inst.is(Op::SRem) || inst.is(Op::URem);
  if (right.low <= 0 || (!isSigned && !left.isNonNegative()))
    return nullptr;
  if (wantsRemainder && Range{1 - right.low, right.low - 1}.contains(left))
    return dividend;
  if (!left.isNonNegative())
    return nullptr;
  if (wantsRemainder && left.high / 2 < right.low)
    return builder.select(builder.slt(dividend, divisor), dividend, builder.sub(dividend, divisor));
  if (Inst* shared = divideScaled(builder, dividend, divisor, wantsRemainder))
    return shared;
  return isSigned ? builder.binary(wantsRemainder ? Op::URem : Op::UDiv, dividend, divisor)
                  : nullptr;
}

Inst* fold(Builder& builder, Inst& inst, const Ranges& ranges) {
  const Range left = ranges.operand(&inst, 0);
  const Range right = ranges.operand(&inst, 1);
  switch (inst.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
    if (rangeWithoutWrap(inst.op, inst.type, left, right))
      inst.flags |= ir::NoSignedWrap;
    return nullptr;
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax: return foldExtreme(inst, left, right);
  case Op::SDiv:
  case Op::SRem:
  case Op::UDiv:
  case Op::URem: return foldDivision(builder, inst, left, right);
  case Op::And: {
    const bool isMask = right.isConstant() && llvm::isMask_64(static_cast<uint64_t>(right.low));
    return isMask && Range{0, right.low}.contains(left) ? inst.operands[0] : nullptr;
  }
  case Op::SExt: {
    const Inst* narrow = inst.operands[0];
    const bool isLossless = narrow->is(Op::Trunc) && ranges.operand(narrow, 0).fits(narrow->type);
    return isLossless ? builder.resize(narrow->operands[0], inst.type, true) : nullptr;
  }
  default: return nullptr;
  }
}

} // namespace

unsigned foldRanges(Function& function, const Ranges& ranges) {
  unsigned decidedUses = 0;
  const unsigned replaced = replaceInsts(function, [&](Builder& builder, Inst& inst) -> Inst* {
    if (const Range result = ranges.of(&inst); result.isConstant())
      return builder.integer(inst.type, result.low);
    for (unsigned i = 0; i < std::min<size_t>(inst.operands.size(), 2); ++i) {
      const Range range = ranges.operand(&inst, i);
      if (range.isConstant() && !inst.operands[i]->isConst()) {
        inst.operands[i] = builder.integer(inst.operands[i]->type, range.low);
        ++decidedUses;
      }
    }
    return fold(builder, inst, ranges);
  });
  return replaced + decidedUses;
}

} // namespace cujit::passes
