#include "passes/floats.h"

#include "passes/rewrite.h"

#include <cfloat>
#include <cmath>

namespace cujit::passes {
namespace {

constexpr unsigned searchDepth = 4;

/// Whether it makes a float of an integer within these limits.
bool converts(const Inst& inst, Range limits, const Ranges& ranges) {
  const Range source = ranges.operand(&inst, 0);
  if (!inst.is(Op::UIToF) || source.isNonNegative())
    return (inst.is(Op::SIToF) || inst.is(Op::UIToF)) && limits.contains(source);
  const unsigned bits = bitWidth(inst.operands[0]->type);
  return bits < 64 && limits.contains({0, (int64_t{1} << bits) - 1});
}

/// Never rounds, so it gives a float32 when its operands are.
bool isExact(Op op) { return op == Op::Select || (op >= Op::FNeg && op <= Op::Rint); }

/// Rounding these to float64 and then to float32 is the same as rounding once.
bool roundsOnce(Op op) { return (op >= Op::FAdd && op <= Op::FDiv) || op == Op::Sqrt; }

bool isWithinSingle(double value) { return std::abs(value) <= FLT_MAX; }

class Demoter {
public:
  Demoter(Builder& builder, const Ranges& ranges) : builder(builder), ranges(ranges) {}

  Inst* rounded(Inst* value) {
    if (isSingle(value) || (roundsOnce(value->op) && hasSingleOperands(value, searchDepth)) ||
        convertsWithin(value, DBL_MANT_DIG))
      return demote(value);
    const bool isScaledInteger = value->is(Op::FMul) && isModestPowerOfTwo(value->operands[1]) &&
                                 convertsWithin(value->operands[0], DBL_MANT_DIG);
    return isScaledInteger ? demote(value) : nullptr;
  }

  Inst* compared(const Inst& comparison) {
    Insts sides{comparison.operands[0], comparison.operands[1]};
    // Between two float32 neighbours, a bound may move to the one that keeps the outcome.
    if (comparison.is(Op::FLt) || comparison.is(Op::FLe))
      for (const unsigned side : {0U, 1U})
        if (sides[side]->isConst())
          sides[side] = nearestSingle(sides[side], (side == 1) == comparison.is(Op::FLt));
    if (!isSingle(sides[0]) || !isSingle(sides[1]))
      return nullptr;
    Inst* left = demote(sides[0]);
    return builder.binary(comparison.op, left, demote(sides[1]));
  }

private:
  /// Whether a float64 always holds a float32's value.
  bool isSingle(const Inst* value, unsigned depth = searchDepth) const {
    if (value->isConst()) {
      const double constant = value->floatValue();
      return std::isinf(constant) ||
             (isWithinSingle(constant) && static_cast<float>(constant) == constant);
    }
    if (value->is(Op::FCast))
      return value->operands[0]->type == Scalar::F32;
    return convertsWithin(value, FLT_MANT_DIG) ||
           (depth != 0 && isExact(value->op) && hasSingleOperands(value, depth - 1));
  }

  bool hasSingleOperands(const Inst* value, unsigned depth) const {
    return llvm::all_of(value->operands, [&](const Inst* operand) {
      return operand->type == Scalar::Bool || isSingle(operand, depth);
    });
  }

  bool convertsWithin(const Inst* value, int digits) const {
    const int64_t limit = int64_t{1} << digits;
    return converts(*value, {-limit, limit}, ranges);
  }

  /// Scaling a 53-bit integer by it neither overflows nor underflows a float32.
  static bool isModestPowerOfTwo(const Inst* value) {
    int exponent = 0;
    return value->isConst() && std::frexp(value->floatValue(), &exponent) == 0.5 &&
           std::abs(exponent) <= 64;
  }

  Inst* nearestSingle(Inst* constant, bool isUpwards) const {
    const double value = constant->floatValue();
    if (!isWithinSingle(value))
      return constant;
    auto single = static_cast<float>(value);
    if (isUpwards ? single < value : single > value)
      single = std::nextafter(single, isUpwards ? INFINITY : -INFINITY);
    return builder.real(Scalar::F64, single);
  }

  Inst* demote(Inst* value) {
    if (value->type != Scalar::F64)
      return value;
    if (value->isConst())
      return builder.real(Scalar::F32, value->floatValue());
    if (value->is(Op::FCast))
      return value->operands[0];
    Insts operands;
    for (Inst* operand : value->operands)
      operands.push_back(demote(operand));
    return builder.emit(value->op, Scalar::F32, operands, 0, nullptr, value->flags);
  }

  Builder& builder;
  const Ranges& ranges;
};

} // namespace

bool usesFloat64(const Function& function) {
  bool isUsed = false;
  forEachInst(function, [&](const Inst& inst) { isUsed |= inst.type == Scalar::F64; });
  return isUsed;
}

unsigned cheapenFloats(Function& function, const Ranges& ranges) {
  return replaceInsts(function, [&](Builder& builder, const Inst& inst) -> Inst* {
    if (inst.operands.empty() || inst.operands[0]->type != Scalar::F64)
      return nullptr;
    if (inst.is(Op::FCast) && inst.type == Scalar::F32)
      return Demoter(builder, ranges).rounded(inst.operands[0]);
    return ir::isComparison(inst.op) ? Demoter(builder, ranges).compared(inst) : nullptr;
  });
}

unsigned convertBySubtraction(Function& function, const Ranges& ranges) {
  return replaceInsts(function, [&](Builder& builder, const Inst& inst) -> Inst* {
    if (inst.type != Scalar::F64 || !converts(inst, {0, UINT32_MAX}, ranges))
      return nullptr;
    // The low bits of 2^52 count in ones.
    Inst* base = builder.real(Scalar::F64, 0x1p52);
    Inst* word = builder.resize(inst.operands[0], Scalar::I32, false);
    Inst* bits =
        builder.bitOr(builder.resize(word, Scalar::I64, false), builder.bitcast(base, Scalar::I64));
    return builder.binary(Op::FSub, builder.bitcast(bits, Scalar::F64), base);
  });
}

} // namespace cujit::passes
