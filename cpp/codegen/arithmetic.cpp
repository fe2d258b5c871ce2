#include "codegen/arithmetic.h"

#include "codegen/emit.h"
#include "codegen/narrow_floats.h"
#include "support/error.h"

#include <cmath>

namespace cujit::codegen {
namespace {

using ir::Op;
using llvm::CmpInst;
using llvm::Instruction;
using llvm::Value;

std::optional<Instruction::BinaryOps> binaryOpcode(Op op) {
  switch (op) {
  case Op::Add: return Instruction::Add;
  case Op::Sub: return Instruction::Sub;
  case Op::Mul: return Instruction::Mul;
  case Op::And: return Instruction::And;
  case Op::Or: return Instruction::Or;
  case Op::Xor: return Instruction::Xor;
  case Op::SDiv: return Instruction::SDiv;
  case Op::SRem: return Instruction::SRem;
  case Op::UDiv: return Instruction::UDiv;
  case Op::URem: return Instruction::URem;
  case Op::Shl: return Instruction::Shl;
  case Op::LShr: return Instruction::LShr;
  case Op::AShr: return Instruction::AShr;
  case Op::FAdd: return Instruction::FAdd;
  case Op::FSub: return Instruction::FSub;
  case Op::FMul: return Instruction::FMul;
  case Op::FDiv: return Instruction::FDiv;
  default: return std::nullopt;
  }
}

std::optional<CmpInst::Predicate> predicate(Op op) {
  switch (op) {
  case Op::Eq: return CmpInst::ICMP_EQ;
  case Op::Ne: return CmpInst::ICMP_NE;
  case Op::SLt: return CmpInst::ICMP_SLT;
  case Op::SLe: return CmpInst::ICMP_SLE;
  case Op::ULt: return CmpInst::ICMP_ULT;
  case Op::ULe: return CmpInst::ICMP_ULE;
  case Op::FEq: return CmpInst::FCMP_OEQ;
  case Op::FLt: return CmpInst::FCMP_OLT;
  case Op::FLe: return CmpInst::FCMP_OLE;
  case Op::FNe: return CmpInst::FCMP_UNE;
  default: return std::nullopt;
  }
}

std::optional<llvm::Intrinsic::ID> intrinsic(Op op) {
  switch (op) {
  case Op::Popcount: return llvm::Intrinsic::ctpop;
  case Op::BitReverse: return llvm::Intrinsic::bitreverse;
  case Op::Fma: return llvm::Intrinsic::fma;
  case Op::Sqrt: return llvm::Intrinsic::sqrt;
  case Op::FAbs: return llvm::Intrinsic::fabs;
  case Op::Floor: return llvm::Intrinsic::floor;
  case Op::Ceil: return llvm::Intrinsic::ceil;
  case Op::FTrunc: return llvm::Intrinsic::trunc;
  case Op::Rint: return llvm::Intrinsic::rint;
  default: return std::nullopt;
  }
}

Value* binary(Builder& builder, Instruction::BinaryOps opcode, const ir::Inst& inst,
              Values operands) {
  Value* result = builder.CreateBinOp(opcode, operands[0], operands[1]);
  if (llvm::isa<Instruction>(result) && llvm::isa<llvm::OverflowingBinaryOperator>(result)) {
    llvm::cast<Instruction>(result)->setHasNoSignedWrap(inst.has(ir::NoSignedWrap));
    llvm::cast<Instruction>(result)->setHasNoUnsignedWrap(inst.has(ir::NoUnsignedWrap));
  }
  return result;
}

Value* firstIf(Builder& builder, CmpInst::Predicate condition, Values operands) {
  Value* holds = builder.CreateCmp(condition, operands[0], operands[1]);
  return builder.CreateSelect(holds, operands[0], operands[1]);
}

/// LLVM's minnum and maxnum leave the order of -0 and +0 open.
Value* floatExtreme(Builder& builder, bool isMin, Values operands) {
  Value* left = operands[0];
  Value* right = operands[1];
  Value* result = firstIf(builder, isMin ? CmpInst::FCMP_OLT : CmpInst::FCMP_OGT, operands);
  result = builder.CreateSelect(builder.CreateFCmpUNO(right, right), left, result);
  llvm::Type* integer = builder.getIntNTy(left->getType()->getScalarSizeInBits());
  Value* leftBits = builder.CreateBitCast(left, integer);
  Value* merged = builder.CreateBinOp(isMin ? Instruction::Or : Instruction::And, leftBits,
                                      builder.CreateBitCast(right, integer));
  Value* tie = builder.CreateBitCast(merged, left->getType());
  return builder.CreateSelect(builder.CreateFCmpOEQ(left, right), tie, result);
}

/// As PTX's cvt.rzi, which saturates, and gives the top bit for NaN if either side has 64 bits.
Value* floatToInteger(Builder& builder, Value* value, llvm::Type* to, bool isSigned) {
  llvm::Type* from = value->getType();
  const unsigned bits = to->getIntegerBitWidth();
  const auto integer = [&](const llvm::APInt& number) { return builder.getInt(number); };
  const double limit = std::ldexp(1.0, static_cast<int>(isSigned ? bits - 1 : bits));
  const llvm::APInt zero(bits, 0);
  const llvm::APInt topBit = llvm::APInt::getSignMask(bits);
  Value* result = isSigned ? builder.CreateFPToSI(value, to) : builder.CreateFPToUI(value, to);
  result =
      builder.CreateSelect(builder.CreateFCmpOGE(value, llvm::ConstantFP::get(from, limit)),
                           integer(isSigned ? topBit - 1 : llvm::APInt::getAllOnes(bits)), result);
  result = builder.CreateSelect(
      builder.CreateFCmpOLE(value, llvm::ConstantFP::get(from, isSigned ? -limit : 0)),
      integer(isSigned ? topBit : zero), result);
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value),
                              integer(from->isFloatTy() && bits == 32 ? zero : topBit), result);
}

Value* bitcast(Builder& builder, Value* value, llvm::Type* to) {
  if (value->getType() != to && (value->getType()->isPointerTy() || to->isPointerTy()))
    value = builder.CreateBitOrPointerCast(value, builder.getInt64Ty());
  return builder.CreateBitOrPointerCast(value, to);
}

/// For operands and a result of LLVM's own types.
Value* lowerNative(Builder& builder, const ir::Inst& inst, Values operands, llvm::Type* type) {
  if (const auto opcode = binaryOpcode(inst.op))
    return binary(builder, *opcode, inst, operands);
  if (const auto condition = predicate(inst.op))
    return builder.CreateCmp(*condition, operands[0], operands[1]);
  if (const auto id = intrinsic(inst.op)) {
    Value* result = builder.CreateIntrinsic(*id, {operands[0]->getType()}, operands);
    return type->isIntegerTy() ? builder.CreateZExtOrTrunc(result, type) : result;
  }
  Value* first = operands[0];
  switch (inst.op) {
  case Op::Select: return builder.CreateSelect(first, operands[1], operands[2]);
  case Op::SMin: return firstIf(builder, CmpInst::ICMP_SLT, operands);
  case Op::SMax: return firstIf(builder, CmpInst::ICMP_SGT, operands);
  case Op::UMin: return firstIf(builder, CmpInst::ICMP_ULT, operands);
  case Op::UMax: return firstIf(builder, CmpInst::ICMP_UGT, operands);
  case Op::LeadingZeros:
    return builder.CreateZExtOrTrunc(builder.CreateIntrinsic(llvm::Intrinsic::ctlz,
                                                             {first->getType()},
                                                             {first, builder.getFalse()}),
                                     type);
  case Op::FNeg: return builder.CreateFNeg(first);
  case Op::FMin:
  case Op::FMax: return floatExtreme(builder, inst.is(Op::FMin), operands);
  case Op::SExt: return builder.CreateSExt(first, type);
  case Op::ZExt: return builder.CreateZExt(first, type);
  case Op::Trunc: return builder.CreateTrunc(first, type);
  case Op::SIToF: return builder.CreateSIToFP(first, type);
  case Op::UIToF: return builder.CreateUIToFP(first, type);
  case Op::FCast: return builder.CreateFPCast(first, type);
  case Op::FToSI:
  case Op::FToUI: return floatToInteger(builder, first, type, inst.is(Op::FToSI));
  case Op::Bitcast: return bitcast(builder, first, type);
  case Op::MayAlias: return builder.getTrue();
  case Op::Distance:
    return builder.CreateSub(builder.CreatePtrToInt(first, type),
                             builder.CreatePtrToInt(operands[1], type));
  case Op::Offset:
    return builder.CreateInBoundsGEP(
        inst.immediate == 1 ? static_cast<llvm::Type*>(builder.getInt8Ty())
                            : llvm::ArrayType::get(builder.getInt8Ty(), inst.immediate),
        first, operands[1]);
  default: CUJIT_UNREACHABLE("the target did not lower ", ir::nameOf(inst.op));
  }
}

/// Float32 is wide enough that rounding to it first changes no result of + - * / or sqrt.
Value* lowerNarrow(Builder& builder, const ir::Inst& inst, Values operands) {
  if (inst.is(Op::FNeg))
    return builder.CreateXor(operands[0], 0x8000);
  if (inst.is(Op::FAbs))
    return builder.CreateAnd(operands[0], 0x7fff);
  if (inst.is(Op::SIToF) || inst.is(Op::UIToF))
    return integerToNarrowFloat(builder, operands[0], inst.is(Op::SIToF), inst.type);

  llvm::SmallVector<Value*, 3> widened;
  for (const auto [operand, value] : llvm::zip(inst.operands, operands))
    widened.push_back(isNarrowFloat(operand->type) ? widenFloat(builder, value, operand->type)
                                                   : value);
  if (!isNarrowFloat(inst.type))
    return lowerNative(builder, inst, widened, llvmType(builder.getContext(), inst.type));
  if (inst.is(Op::Fma))
    return narrowFma(builder, widened, inst.type);
  if (inst.is(Op::FCast))
    return narrowFloat(builder, widened[0], inst.type);
  return narrowFloat(builder, lowerNative(builder, inst, widened, builder.getFloatTy()), inst.type);
}

} // namespace

Value* lowerArithmetic(Builder& builder, const ir::Inst& inst, Values operands) {
  CUJIT_ASSERT(!operands.empty(), "the target did not lower ", ir::nameOf(inst.op));
  const bool onlyMovesBits = inst.is(Op::Select) || inst.is(Op::Bitcast);
  if (!onlyMovesBits && (isNarrowFloat(inst.type) || isNarrowFloat(inst.operands[0]->type)))
    return lowerNarrow(builder, inst, operands);
  return lowerNative(builder, inst, operands, llvmType(builder.getContext(), inst.type));
}

} // namespace cujit::codegen
