#include "ir/fold.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>

namespace cujit::ir {
namespace {

using llvm::APFloat;
using llvm::APInt;
using Folded = std::optional<uint64_t>;

constexpr auto nearest = APFloat::rmNearestTiesToEven;

const llvm::fltSemantics& semanticsOf(Scalar type) {
  switch (type) {
  case Scalar::F16: return APFloat::IEEEhalf();
  case Scalar::BF16: return APFloat::BFloat();
  case Scalar::F32: return APFloat::IEEEsingle();
  default: return APFloat::IEEEdouble();
  }
}

APInt integerOf(const Inst* constant) { return {bitWidth(constant->type), constant->immediate}; }

APFloat floatOf(Scalar type, uint64_t bits) {
  return {semanticsOf(type), APInt(bitWidth(type), bits)};
}

uint64_t bitsOf(const APFloat& value) { return value.bitcastToAPInt().getZExtValue(); }

APFloat converted(APFloat value, Scalar type) {
  bool losesInformation = false;
  value.convert(semanticsOf(type), nearest, &losesInformation);
  return value;
}

Folded foldIntegerPair(Op op, const Inst& left, const Inst& right) {
  const uint64_t a = left.immediate;
  const uint64_t b = right.immediate;
  const int64_t signedA = left.signedValue();
  const int64_t signedB = right.signedValue();
  const bool canDivide = signedB != 0 && signedB != -1;
  const bool canShift = b < bitWidth(left.type);
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return a * b;
  case Op::And: return a & b;
  case Op::Or: return a | b;
  case Op::Xor: return a ^ b;
  case Op::SMin: return std::min(signedA, signedB);
  case Op::SMax: return std::max(signedA, signedB);
  case Op::UMin: return std::min(a, b);
  case Op::UMax: return std::max(a, b);
  case Op::SDiv: return canDivide ? Folded(signedA / signedB) : std::nullopt;
  case Op::SRem: return canDivide ? Folded(signedA % signedB) : std::nullopt;
  case Op::UDiv: return b != 0 ? Folded(a / b) : std::nullopt;
  case Op::URem: return b != 0 ? Folded(a % b) : std::nullopt;
  case Op::Shl: return canShift ? Folded(a << b) : std::nullopt;
  case Op::LShr: return canShift ? Folded(a >> b) : std::nullopt;
  case Op::AShr: return canShift ? Folded(signedA >> b) : std::nullopt;
  case Op::Eq: return a == b;
  case Op::Ne: return a != b;
  case Op::SLt: return signedA < signedB;
  case Op::SLe: return signedA <= signedB;
  case Op::ULt: return a < b;
  case Op::ULe: return a <= b;
  default: return std::nullopt;
  }
}

Folded foldInteger(Op op, Scalar type, const Inst& operand) {
  switch (op) {
  case Op::SExt: return operand.signedValue();
  case Op::ZExt:
  case Op::Trunc: return operand.immediate;
  case Op::Popcount: return integerOf(&operand).popcount();
  case Op::LeadingZeros: return integerOf(&operand).countl_zero();
  case Op::BitReverse: return integerOf(&operand).reverseBits().getZExtValue();
  case Op::SIToF:
  case Op::UIToF: {
    APFloat result(semanticsOf(type));
    result.convertFromAPInt(integerOf(&operand), op == Op::SIToF, nearest);
    return bitsOf(result);
  }
  default: return std::nullopt;
  }
}

Folded foldFloatPair(Op op, const APFloat& a, const APFloat& b) {
  switch (op) {
  case Op::FAdd: return bitsOf(a + b);
  case Op::FSub: return bitsOf(a - b);
  case Op::FMul: return bitsOf(a * b);
  case Op::FDiv: return bitsOf(a / b);
  case Op::FMin: return bitsOf(llvm::minnum(a, b));
  case Op::FMax: return bitsOf(llvm::maxnum(a, b));
  case Op::FEq: return a == b;
  case Op::FNe: return a != b;
  case Op::FLt: return a < b;
  case Op::FLe: return a <= b;
  default: return std::nullopt;
  }
}

Folded foldFloat(Op op, Scalar type, APFloat value) {
  const auto rounded = [&](APFloat::roundingMode mode) {
    value.roundToIntegral(mode);
    return bitsOf(value);
  };
  switch (op) {
  case Op::FNeg: return bitsOf(-value);
  case Op::FAbs: return bitsOf(llvm::abs(value));
  case Op::Floor: return rounded(APFloat::rmTowardNegative);
  case Op::Ceil: return rounded(APFloat::rmTowardPositive);
  case Op::FTrunc: return rounded(APFloat::rmTowardZero);
  case Op::Rint: return rounded(nearest);
  case Op::FCast: return bitsOf(converted(value, type));
  case Op::Sqrt:
    // A double has enough digits that rounding twice gives the narrower type's exact answer.
    return floatToBits(type, std::sqrt(converted(value, Scalar::F64).convertToDouble()));
  case Op::FToSI:
  case Op::FToUI: {
    llvm::APSInt result(bitWidth(type), op == Op::FToUI);
    bool isExact = false;
    if (value.convertToInteger(result, APFloat::rmTowardZero, &isExact) == APFloat::opInvalidOp)
      return std::nullopt;
    return result.getZExtValue();
  }
  default: return std::nullopt;
  }
}

} // namespace

uint64_t floatToBits(Scalar type, double value) { return bitsOf(converted(APFloat(value), type)); }

double floatFromBits(Scalar type, uint64_t bits) {
  return converted(floatOf(type, bits), Scalar::F64).convertToDouble();
}

std::optional<uint64_t> foldConstants(Op op, Scalar type, llvm::ArrayRef<Inst*> operands) {
  if (operands.empty() || !llvm::all_of(operands, [](const Inst* x) { return x->isConst(); }))
    return std::nullopt;
  const Inst& first = *operands.front();
  if (op == Op::Bitcast)
    return first.immediate;
  if (!isFloat(first.type)) {
    if (operands.size() == 1)
      return foldInteger(op, type, first);
    return operands.size() == 2 ? foldIntegerPair(op, first, *operands[1]) : std::nullopt;
  }
  const auto operand = [&](size_t i) { return floatOf(operands[i]->type, operands[i]->immediate); };
  if (op == Op::Fma) {
    APFloat result = operand(0);
    result.fusedMultiplyAdd(operand(1), operand(2), nearest);
    return bitsOf(result);
  }
  if (operands.size() == 1)
    return foldFloat(op, type, operand(0));
  if (operands.size() == 2 && operands[1]->type == first.type)
    return foldFloatPair(op, operand(0), operand(1));
  return std::nullopt;
}

} // namespace cujit::ir
