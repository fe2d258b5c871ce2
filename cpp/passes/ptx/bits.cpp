// Logic, shifts and bit fields.
#include "passes/ptx/instruction.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using llvm::StringRef;

constexpr StringRef logicTypes = "pred b16 b32 b64";
constexpr StringRef fieldTypes = "u32 u64 s32 s64";

/// By any I32 count: past the width, all bits have been shifted out.
Inst* shift(Builder& b, Op op, Inst* value, Inst* count) {
  Inst* last = b.i32(bitWidth(value->type) - 1);
  Inst* shifted =
      b.binary(op, value, b.resize(b.binary(Op::UMin, count, last), value->type, false));
  return op == Op::AShr ? shifted : b.select(b.ult(last, count), b.zero(value->type), shifted);
}

Inst* lowBits(Builder& b, Scalar scalar, Inst* count) {
  return b.bitNot(shift(b, Op::Shl, b.integer(scalar, -1), count));
}

Inst* mergeBits(Builder& b, Inst* mask, Inst* whereSet, Inst* whereClear) {
  return b.bitXor(whereClear, b.bitAnd(mask, b.bitXor(whereSet, whereClear)));
}

Inst* joinWords(Builder& b, Inst* low, Inst* high) {
  Inst* raised = b.binary(Op::Shl, b.resize(high, Scalar::I64, false), b.i64(32));
  return b.bitOr(raised, b.resize(low, Scalar::I64, false));
}

Inst* limitCount(Builder& b, Inst* count, StringRef mode) {
  return mode == "wrap" ? b.bitAnd(count, b.i32(31)) : b.binary(Op::UMin, count, b.i32(32));
}

void combine(PtxInstruction& in) {
  const PtxType type = in.takeType(logicTypes);
  in.expect(3);
  const Op op =
      llvm::StringSwitch<Op>(in.opcode).Case("and", Op::And).Case("or", Op::Or).Default(Op::Xor);
  Inst* x = in.read(1, type);
  in.write(in.builder.binary(op, x, in.read(2, type)));
}

void invert(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(in.opcode == "not" ? logicTypes : "b16 b32 b64");
  in.expect(2);
  Inst* x = in.read(1, type);
  in.write(in.opcode == "not" ? b.bitNot(x) : b.resize(b.eq(x, b.zero(x->type)), x->type, false));
}

/// The upper half of a truth table applies where the first input is set.
Inst* lookUp(Builder& b, uint64_t table, llvm::ArrayRef<Inst*> inputs) {
  if (inputs.empty())
    return b.i32((table & 1) != 0 ? -1 : 0);
  const llvm::ArrayRef<Inst*> rest = inputs.drop_front();
  Inst* whereSet = lookUp(b, table >> (1U << rest.size()), rest);
  return mergeBits(b, inputs.front(), whereSet, lookUp(b, table, rest));
}

void truthTable(PtxInstruction& in) {
  const PtxType type = in.takeType("b32");
  in.expect(5);
  const int64_t table = in.integer(in.operand(4));
  if (table < 0 || table > UINT8_MAX)
    in.fail("the truth table must be from 0 to 255, not ", table);
  in.write(lookUp(in.builder, table, {in.read(1, type), in.read(2, type), in.read(3, type)}));
}

void plainShift(PtxInstruction& in) {
  const bool isLeft = in.opcode == "shl";
  const PtxType type = in.takeType(isLeft ? "b16 b32 b64" : "b16 b32 b64 u16 u32 u64 s16 s32 s64");
  in.expect(3);
  const Op rightward = type.isSigned ? Op::AShr : Op::LShr;
  Inst* x = in.read(1, type);
  in.write(shift(in.builder, isLeft ? Op::Shl : rightward, x, in.read(2, wordType)));
}

void funnelShift(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool isLeft = in.require("l r") == "l";
  const StringRef mode = in.require("wrap clamp");
  const PtxType type = in.takeType("b32");
  in.expect(4);
  Inst* low = in.read(1, type);
  Inst* both = joinWords(b, low, in.read(2, type));
  Inst* count = limitCount(b, in.read(3, type), mode);
  Inst* shifted = shift(b, Op::LShr, both, isLeft ? b.sub(b.i32(32), count) : count);
  in.write(b.resize(shifted, Scalar::I32, false));
}

void countOrReverse(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType("b32 b64");
  in.expect(2);
  Inst* x = in.read(1, type);
  if (in.opcode == "brev")
    return in.write(b.unary(Op::BitReverse, x));
  in.write(b.resize(b.unary(in.opcode == "popc" ? Op::Popcount : Op::LeadingZeros, x), Scalar::I32,
                    false));
}

void findHighestBit(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool givesShift = in.has("shiftamt");
  const PtxType type = in.takeType(fieldTypes);
  in.expect(2);
  Inst* x = in.read(1, type);
  if (type.isSigned)
    x = b.select(b.isNegative(x), b.bitNot(x), x);
  Inst* zeros = b.resize(b.unary(Op::LeadingZeros, x), Scalar::I32, false);
  Inst* result = givesShift ? zeros : b.sub(b.i32(type.bits() - 1), zeros);
  in.write(b.select(b.eq(x, b.zero(x->type)), b.i32(-1), result));
}

/// The lowest `count` bits, which may be none or more than there are.
Inst* extend(Builder& b, PtxType type, Inst* value, Inst* count) {
  Inst* width = b.i32(type.bits());
  Inst* spare = b.sub(width, b.binary(Op::UMin, count, width));
  return shift(b, type.isSigned ? Op::AShr : Op::LShr, shift(b, Op::Shl, value, spare), spare);
}

/// PTX allows 0 to 255. Past that, GPUs keep the low byte for 32-bit fields only.
Inst* fieldBound(PtxInstruction& in, PtxType type, size_t operand) {
  return in.builder.bitAnd(in.read(operand, wordType),
                           in.builder.i32(type.bits() == 32 ? 255 : -1));
}

void extractField(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(fieldTypes);
  in.expect(4);
  Inst* x = in.read(1, type);
  Inst* lowered = shift(b, type.isSigned ? Op::AShr : Op::LShr, x, fieldBound(in, type, 2));
  in.write(extend(b, type, lowered, fieldBound(in, type, 3)));
}

void insertField(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType("b32 b64");
  in.expect(5);
  Inst* start = fieldBound(in, type, 3);
  Inst* mask = shift(b, Op::Shl, lowBits(b, type.scalar, fieldBound(in, type, 4)), start);
  Inst* field = shift(b, Op::Shl, in.read(1, type), start);
  in.write(mergeBits(b, mask, field, in.read(2, type)));
}

void extendField(PtxInstruction& in) {
  const StringRef mode = in.require("wrap clamp");
  const PtxType type = in.takeType("u32 s32");
  in.expect(3);
  Inst* x = in.read(1, type);
  in.write(extend(in.builder, type, x, limitCount(in.builder, in.read(2, type), mode)));
}

void fieldMask(PtxInstruction& in) {
  Builder& b = in.builder;
  const StringRef mode = in.require("wrap clamp");
  const PtxType type = in.takeType("b32");
  in.expect(3);
  Inst* start = limitCount(b, in.read(1, type), mode);
  in.write(
      shift(b, Op::Shl, lowBits(b, type.scalar, limitCount(b, in.read(2, type), mode)), start));
}

/// Each named mode stands for four of the plain selectors, here with the first one lowest.
uint64_t selectorsOf(StringRef mode) {
  return llvm::StringSwitch<uint64_t>(mode)
      .Case("f4e", 0x6543'5432'4321'3210)
      .Case("b4e", 0x0123'7012'6701'5670)
      .Case("rc8", 0x3333'2222'1111'0000)
      .Case("ecl", 0x3333'3222'3211'3210)
      .Case("ecr", 0x3210'2210'1110'0000)
      .Default(0x3232'1010'3232'1010);
}

void permuteBytes(PtxInstruction& in) {
  Builder& b = in.builder;
  const StringRef mode = in.take("f4e b4e rc8 ecl ecr rc16");
  const PtxType type = in.takeType("b32");
  in.expect(4);
  const auto item = [&](Inst* items, Inst* index, int64_t last, int64_t bits) {
    Inst* count = b.mul(b.bitAnd(index, b.i32(last)), b.i32(bits));
    return b.resize(b.binary(Op::LShr, items, b.resize(count, Scalar::I64, false)), Scalar::I32,
                    false);
  };
  Inst* low = in.read(1, type);
  Inst* bytes = joinWords(b, low, in.read(2, type));
  Inst* selectors = in.read(3, type);
  if (!mode.empty())
    selectors = item(b.i64(static_cast<int64_t>(selectorsOf(mode))), selectors, 3, 16);
  Inst* result = b.i32(0);
  for (int64_t position = 0; position < 4; ++position) {
    Inst* selector = b.binary(Op::LShr, selectors, b.i32(4 * position));
    Inst* byte = b.resize(item(bytes, selector, 7, 8), Scalar::I8, false);
    Inst* wantsSign = b.ne(b.bitAnd(selector, b.i32(8)), b.i32(0));
    byte = b.select(wantsSign, b.binary(Op::AShr, byte, b.integer(Scalar::I8, 7)), byte);
    result =
        b.bitOr(result, b.binary(Op::Shl, b.resize(byte, Scalar::I32, false), b.i32(8 * position)));
  }
  in.write(result);
}

} // namespace

PtxTranslations bitInstructions() {
  static constexpr std::array<PtxTranslation, 12> rows{{
      {"and or xor", combine},
      {"not cnot", invert},
      {"lop3", truthTable},
      {"shl shr", plainShift},
      {"shf", funnelShift},
      {"popc clz brev", countOrReverse},
      {"bfind", findHighestBit},
      {"bfe", extractField},
      {"bfi", insertField},
      {"szext", extendField},
      {"bmsk", fieldMask},
      {"prmt", permuteBytes},
  }};
  return rows;
}

} // namespace cujit::passes
