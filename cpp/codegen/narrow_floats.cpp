#include "codegen/narrow_floats.h"

namespace cujit::codegen {
namespace {

using llvm::Value;

constexpr uint32_t floatInfinity = 0x7f800000;
/// Moves a float16 exponent to float32's bias.
constexpr uint32_t rebias = (127 - 15) << 23;

Value* floatConstant(Builder& builder, double value) {
  return llvm::ConstantFP::get(builder.getFloatTy(), value);
}

Value* magnitude(Builder& builder, Value* value) {
  return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
}

/// Turns a value rounded to nearest into one rounded to odd, which a second rounding to a narrower
/// type cannot get wrong. `tooLarge` says that the first rounding went away from zero.
Value* roundToOdd(Builder& builder, Value* rounded, Value* inexact, Value* tooLarge) {
  llvm::Type* integer = builder.getIntNTy(rounded->getType()->getScalarSizeInBits());
  Value* bits = builder.CreateBitCast(rounded, integer);
  Value* truncated = builder.CreateSub(bits, builder.CreateZExt(tooLarge, integer));
  Value* odd = builder.CreateSelect(inexact, builder.CreateOr(truncated, 1), bits);
  return builder.CreateBitCast(odd, rounded->getType());
}

Value* doubleToOddFloat(Builder& builder, Value* value) {
  Value* rounded = builder.CreateFPTrunc(value, builder.getFloatTy());
  Value* back = builder.CreateFPExt(rounded, builder.getDoubleTy());
  Value* inexact = builder.CreateFCmpONE(back, value);
  Value* backSize = magnitude(builder, back);
  return roundToOdd(builder, rounded, inexact,
                    builder.CreateFCmpOGT(backSize, magnitude(builder, value)));
}

/// Shifts right by `count`, rounding to even.
Value* dropBits(Builder& builder, Value* bits, unsigned count) {
  Value* parity = builder.CreateAnd(builder.CreateLShr(bits, count), 1);
  Value* bias = builder.CreateAdd(parity, builder.getInt32((1U << (count - 1)) - 1));
  return builder.CreateLShr(builder.CreateAdd(bits, bias), count);
}

Value* floatToHalf(Builder& builder, Value* bits) {
  constexpr uint32_t smallestNormal = rebias + (1U << 23U);
  constexpr uint32_t firstOverflow = (127 + 16) << 23;
  constexpr uint32_t oneHalf = 0x3f000000;
  Value* size = builder.CreateAnd(bits, 0x7fffffff);
  Value* normal = dropBits(builder, builder.CreateSub(size, builder.getInt32(rebias)), 13);
  // The last bit of 0.5 is worth that of a subnormal float16, so the addition does the rounding.
  Value* aligned = builder.CreateFAdd(builder.CreateBitCast(size, builder.getFloatTy()),
                                      floatConstant(builder, 0.5));
  Value* subnormal = builder.CreateSub(builder.CreateBitCast(aligned, builder.getInt32Ty()),
                                       builder.getInt32(oneHalf));
  Value* result = builder.CreateSelect(
      builder.CreateICmpULT(size, builder.getInt32(smallestNormal)), subnormal, normal);
  result = builder.CreateSelect(builder.CreateICmpUGE(size, builder.getInt32(firstOverflow)),
                                builder.getInt32(0x7c00), result);
  return builder.CreateOr(result, builder.CreateAnd(builder.CreateLShr(bits, 16), 0x8000));
}

Value* halfToFloat(Builder& builder, Value* bits) {
  Value* size = builder.CreateAnd(bits, 0x7fff);
  Value* shifted = builder.CreateShl(size, 13);
  Value* scaled = builder.CreateFMul(builder.CreateSIToFP(size, builder.getFloatTy()),
                                     floatConstant(builder, 0x1p-24));
  Value* subnormal = builder.CreateBitCast(scaled, builder.getInt32Ty());
  Value* normal = builder.CreateAdd(shifted, builder.getInt32(rebias));
  Value* special = builder.CreateOr(shifted, floatInfinity);
  Value* result =
      builder.CreateSelect(builder.CreateICmpULT(size, builder.getInt32(0x400)), subnormal, normal);
  result =
      builder.CreateSelect(builder.CreateICmpUGE(size, builder.getInt32(0x7c00)), special, result);
  return builder.CreateOr(result, builder.CreateShl(builder.CreateAnd(bits, 0x8000), 16));
}

/// Folds the bits that float64 would round away into one, so that the conversion is exact.
Value* keepSticky(Builder& builder, Value* value, bool isSigned) {
  constexpr uint64_t exactLimit = uint64_t{1} << 52U;
  constexpr uint64_t lowBits = 0x7ff;
  Value* moved = isSigned ? builder.CreateAdd(value, builder.getInt64(exactLimit)) : value;
  Value* isLarge = builder.CreateICmpUGT(moved, builder.getInt64(2 * exactLimit));
  Value* carry = builder.CreateAdd(builder.CreateAnd(value, lowBits), builder.getInt64(lowBits));
  Value* folded = builder.CreateAnd(builder.CreateOr(value, carry), ~lowBits);
  return builder.CreateSelect(isLarge, folded, value);
}

} // namespace

Value* widenFloat(Builder& builder, Value* bits, Scalar from) {
  Value* wide = builder.CreateZExt(bits, builder.getInt32Ty());
  wide = from == Scalar::F16 ? halfToFloat(builder, wide) : builder.CreateShl(wide, 16);
  return builder.CreateBitCast(wide, builder.getFloatTy());
}

Value* narrowFloat(Builder& builder, Value* value, Scalar to) {
  if (value->getType()->isDoubleTy())
    value = doubleToOddFloat(builder, value);
  Value* bits = builder.CreateBitCast(value, builder.getInt32Ty());
  Value* result = to == Scalar::F16 ? floatToHalf(builder, bits) : dropBits(builder, bits, 16);
  result =
      builder.CreateSelect(builder.CreateFCmpUNO(value, value), builder.getInt32(0x7fff), result);
  return builder.CreateTrunc(result, builder.getInt16Ty());
}

Value* integerToNarrowFloat(Builder& builder, Value* value, bool isSigned, Scalar to) {
  if (value->getType()->isIntegerTy(64))
    value = keepSticky(builder, value, isSigned);
  const auto cast = isSigned ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  return narrowFloat(builder, builder.CreateCast(cast, value, builder.getDoubleTy()), to);
}

Value* narrowFma(Builder& builder, Values widened, Scalar to) {
  llvm::SmallVector<Value*, 3> exact;
  for (Value* operand : widened)
    exact.push_back(builder.CreateFPExt(operand, builder.getDoubleTy()));
  Value* product = builder.CreateFMul(exact[0], exact[1]);
  Value* sum = builder.CreateFAdd(product, exact[2]);
  // Knuth's two-sum gives the sum's rounding error exactly.
  Value* addend = builder.CreateFSub(sum, product);
  Value* productError = builder.CreateFSub(product, builder.CreateFSub(sum, addend));
  Value* error = builder.CreateFAdd(productError, builder.CreateFSub(exact[2], addend));
  Value* zero = llvm::ConstantFP::get(builder.getDoubleTy(), 0);
  Value* inexact = builder.CreateFCmpONE(error, zero);
  Value* tooLarge = builder.CreateFCmpOLT(builder.CreateFMul(error, sum), zero);
  return narrowFloat(builder, roundToOdd(builder, sum, inexact, tooLarge), to);
}

} // namespace cujit::codegen
