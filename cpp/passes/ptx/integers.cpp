// Integer arithmetic, with the carry flag.
#include "passes/ptx/instruction.h"

namespace cujit::passes {
namespace {

using llvm::StringRef;

constexpr StringRef carryTypes = "u32 u64 s32 s64";

Inst* widen(Builder& b, Inst* value, bool isSigned) {
  return b.resize(value, Scalar::I64, isSigned);
}

Inst* shiftRight(Builder& b, Inst* value, unsigned count) {
  return b.binary(Op::LShr, value, b.integer(value->type, count));
}

Inst* saturatedSum(Builder& b, Op op, Inst* x, Inst* y) {
  Inst* exact = b.binary(op, widen(b, x, true), widen(b, y, true));
  Inst* clamped = b.binary(Op::SMax, b.binary(Op::SMin, exact, b.i64(INT32_MAX)), b.i64(INT32_MIN));
  return b.resize(clamped, Scalar::I32, true);
}

/// Sets the carry flag if asked to.
Inst* addWithCarry(PtxInstruction& in, Inst* x, Inst* y, Inst* carry, bool setsCarry) {
  Builder& b = in.builder;
  Inst* partial = b.add(x, y);
  Inst* sum = b.add(partial, b.resize(carry, x->type, false));
  if (setsCarry)
    in.writeCarry(b.bitOr(b.ult(partial, x), b.ult(sum, partial)));
  return sum;
}

void addOrSubtract(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool subtracts = in.opcode.starts_with("sub");
  const bool readsCarry = in.opcode.ends_with("c");
  const bool setsCarry = in.has("cc");
  const bool saturates = !readsCarry && !setsCarry && in.has("sat");
  const PtxType type =
      in.takeType(saturates ? "s32" : (readsCarry || setsCarry ? carryTypes : integerTypes));
  in.expect(3);
  Inst* x = in.read(1, type);
  Inst* y = in.read(2, type);
  const Op op = subtracts ? Op::Sub : Op::Add;
  if (!readsCarry && !setsCarry)
    return in.write(saturates ? saturatedSum(b, op, x, y) : b.binary(op, x, y));
  // The hardware subtracts by adding the complement, so a set flag means that nothing was borrowed.
  Inst* carry = readsCarry ? in.readCarry() : b.boolean(subtracts);
  in.write(addWithCarry(in, x, subtracts ? b.bitNot(y) : y, carry, setsCarry));
}

Inst* product(Builder& b, StringRef part, PtxType type, Inst* x, Inst* y) {
  if (part == "lo")
    return b.mul(x, y);
  if (type.bits() == 64)
    return b.emit(Op::Math, Scalar::I64, {x, y}, 0,
                  ir::makeDetail(type.isSigned ? "mul64hi" : "umul64hi"));
  const Scalar twice = integerScalar(2 * type.bits());
  Inst* wide = b.mul(b.resize(x, twice, type.isSigned), b.resize(y, twice, type.isSigned));
  return part == "wide" ? wide : b.resize(shiftRight(b, wide, type.bits()), type.scalar, false);
}

Inst* product24(Builder& b, StringRef part, PtxType type, Inst* x, Inst* y) {
  const auto low24 = [&](Inst* value) {
    Inst* raised = b.binary(Op::Shl, widen(b, value, false), b.i64(40));
    return b.binary(type.isSigned ? Op::AShr : Op::LShr, raised, b.i64(40));
  };
  Inst* wide = b.mul(low24(x), low24(y));
  return b.resize(shiftRight(b, wide, part == "hi" ? 16 : 0), Scalar::I32, false);
}

void multiply(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool adds = in.opcode.starts_with("mad");
  const bool is24 = in.opcode.ends_with("24");
  const bool readsCarry = in.opcode == "madc";
  const bool setsCarry = adds && !is24 && in.has("cc");
  const bool hasCarry = readsCarry || setsCarry;
  const StringRef part = in.require(is24 || hasCarry ? "lo hi" : "lo hi wide");
  const bool saturates = adds && part == "hi" && !hasCarry && in.has("sat");
  StringRef types = part == "wide" ? "u16 u32 s16 s32" : integerTypes;
  if (hasCarry || is24)
    types = is24 ? "u32 s32" : carryTypes;
  const PtxType type = in.takeType(saturates ? "s32" : types);
  in.expect(adds ? 4 : 3);
  Inst* x = in.read(1, type);
  Inst* result = (is24 ? product24 : product)(b, part, type, x, in.read(2, type));
  if (!adds)
    return in.write(result);
  Inst* addend = in.read(3, PtxType{result->type});
  if (saturates)
    return in.write(saturatedSum(b, Op::Add, result, addend));
  Inst* carry = readsCarry ? in.readCarry() : b.boolean(false);
  in.write(addWithCarry(in, result, addend, carry, setsCarry));
}

Inst* magnitude(Builder& b, Inst* x) {
  return b.select(b.isNegative(x), b.sub(b.zero(x->type), x), x);
}

/// PTX leaves division by zero open. GPUs give all ones, for the remainder too.
void divide(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(integerTypes);
  in.expect(3);
  Inst* x = in.read(1, type);
  Inst* y = in.read(2, type);
  const bool isQuotient = in.opcode == "div";
  Inst* isZero = b.eq(y, b.zero(y->type));
  Inst* divisor = b.select(isZero, b.integer(y->type, 1), type.isSigned ? magnitude(b, y) : y);
  Inst* result =
      b.binary(isQuotient ? Op::UDiv : Op::URem, type.isSigned ? magnitude(b, x) : x, divisor);
  if (type.isSigned)
    result = b.select(b.isNegative(isQuotient ? b.bitXor(x, y) : x), b.sub(b.zero(x->type), result),
                      result);
  in.write(b.select(isZero, b.integer(x->type, -1), result));
}

void changeSign(PtxInstruction& in) {
  const PtxType type = in.takeType("s16 s32 s64");
  in.expect(2);
  Builder& b = in.builder;
  Inst* x = in.read(1, type);
  in.write(in.opcode == "abs" ? magnitude(b, x) : b.sub(b.zero(x->type), x));
}

Op minimumOf(PtxType type) { return type.isSigned ? Op::SMin : Op::UMin; }
Op maximumOf(PtxType type) { return type.isSigned ? Op::SMax : Op::UMax; }

void extreme(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool dropsNegative = in.has("relu");
  const PtxType type = in.takeType(dropsNegative ? "s32" : integerTypes);
  in.expect(3);
  Inst* x = in.read(1, type);
  Inst* result =
      b.binary(in.opcode == "min" ? minimumOf(type) : maximumOf(type), x, in.read(2, type));
  in.write(dropsNegative ? b.binary(Op::SMax, result, b.i32(0)) : result);
}

void sumOfDifference(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(integerTypes);
  in.expect(4);
  Inst* x = in.read(1, type);
  Inst* y = in.read(2, type);
  Inst* larger = b.binary(maximumOf(type), x, y);
  Inst* difference = b.sub(larger, b.binary(minimumOf(type), x, y));
  in.write(b.add(difference, in.read(3, type)));
}

void dotProduct(PtxInstruction& in) {
  Builder& b = in.builder;
  const unsigned count = in.opcode == "dp4a" ? 4 : 2;
  const unsigned firstByte = count == 2 && in.require("lo hi") == "hi" ? 2 : 0;
  const PtxType left = in.takeType("u32 s32");
  const PtxType right = in.takeType("u32 s32");
  in.expect(4);
  const auto field = [&](size_t operand, PtxType type, unsigned bits, unsigned position) {
    Inst* lowered = shiftRight(b, in.read(operand, type), position * bits);
    return b.resize(b.resize(lowered, integerScalar(bits), false), Scalar::I32, type.isSigned);
  };
  Inst* sum = in.read(3, wordType);
  for (unsigned position = 0; position < count; ++position) {
    Inst* x = field(1, left, 32 / count, position);
    sum = b.add(sum, b.mul(x, field(2, right, 8, firstByte + position)));
  }
  in.write(sum);
}

} // namespace

PtxTranslations integerInstructions() {
  static constexpr std::array<PtxTranslation, 7> rows{{
      {"add addc sub subc", addOrSubtract},
      {"mul mad madc mul24 mad24", multiply},
      {"div rem", divide},
      {"abs neg", changeSign},
      {"min max", extreme},
      {"sad", sumOfDifference},
      {"dp2a dp4a", dotProduct},
  }};
  return rows;
}

} // namespace cujit::passes
