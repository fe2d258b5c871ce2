// Float arithmetic. An approximate instruction gets the accurate result, which its tolerance
// allows.
#include "passes/ptx/floats.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using llvm::ArrayRef;
using llvm::StringRef;

constexpr StringRef allFloats = "f16 f16x2 bf16 bf16x2 f32 f64";

Inst* signBit(Builder& b, Scalar scalar) {
  return b.function().constant(PtxType{scalar}.raw(), uint64_t{1} << (bitWidth(scalar) - 1));
}

Inst* quietNan(Builder& b, Scalar scalar) {
  return b.bitcast(b.bitNot(signBit(b, scalar)), scalar);
}

/// Reads `count` operands, and writes what `compute` makes of them, or of each half of a pair.
void applyToLanes(PtxInstruction& in, PtxType type, size_t count, bool flushes,
                  llvm::function_ref<Inst*(ArrayRef<Inst*>)> compute) {
  Builder& b = in.builder;
  in.expect(1 + count);
  const auto lane = [&](int64_t start) {
    ir::Insts operands;
    for (size_t position = 1; position <= count; ++position) {
      Inst* value = in.read(position, type);
      if (type.packed != Scalar::Void)
        value = b.bitcast(b.resize(b.binary(Op::LShr, value, b.i32(start)), Scalar::I16, false),
                          type.packed);
      operands.push_back(flushes ? flushSubnormal(b, value) : value);
    }
    Inst* result = compute(operands);
    return canonicalNan(b, flushes ? flushSubnormal(b, result) : result);
  };
  Inst* low = lane(0);
  in.write(type.packed == Scalar::Void ? low : packPair(b, low, lane(16)));
}

struct Operation {
  Op op;
  size_t operandCount;
};

Operation operationOf(StringRef opcode) {
  return llvm::StringSwitch<Operation>(opcode)
      .Case("add", {Op::FAdd, 2})
      .Case("sub", {Op::FSub, 2})
      .Case("mul", {Op::FMul, 2})
      .Case("div", {Op::FDiv, 2})
      .Case("rcp", {Op::FDiv, 1})
      .Case("sqrt", {Op::Sqrt, 1})
      .Default({Op::Fma, 3});
}

Inst* rounded(Builder& b, StringRef opcode, StringRef mode, ArrayRef<Inst*> operands) {
  const Scalar scalar = operands.front()->type;
  const Op op = operationOf(opcode).op;
  if (ptx::isAmong(mode, "rz rm rp")) {
    const bool isDouble = scalar == Scalar::F64;
    const std::string stem =
        op == Op::Fma ? (isDouble ? "fma" : "fmaf") : concat(isDouble ? 'd' : 'f', opcode.str());
    return callRounded(b, stem, mode, scalar, operands);
  }
  return b.emit(op, scalar, operands);
}

void arithmetic(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool isDivision = ptx::isAmong(in.opcode, "div rcp sqrt");
  const PtxType type = in.takeType(isDivision || in.opcode == "mad" ? "f32 f64" : allFloats);
  const bool isNarrow = type.scalar != Scalar::F32 && type.scalar != Scalar::F64;
  const StringRef modes =
      isDivision ? "rn rz rm rp approx full" : (isNarrow ? "rn" : roundingModes);
  const StringRef mode =
      ptx::isAmong(in.opcode, "add sub mul") ? in.take(modes) : in.require(modes);
  const bool saturates = !isDivision && type.scalar != Scalar::F64 && in.has("sat");
  const bool dropsNegative = isNarrow && in.opcode == "fma" && in.has("relu");
  const bool flushes = in.has("ftz");
  applyToLanes(in, type, operationOf(in.opcode).operandCount, flushes, [&](ArrayRef<Inst*> given) {
    ir::Insts operands(given);
    const StringRef opcode = in.opcode == "rcp" ? "div" : in.opcode;
    if (in.opcode == "rcp")
      operands.insert(operands.begin(), b.real(type.scalar, 1));
    Inst* result = rounded(b, opcode, mode, operands);
    if (flushes && ptx::isAmong(opcode, "mul div fma mad")) {
      for (size_t position = 0; position < operands.size(); position += 2)
        operands[position] = twice(b, operands[position]);
      result = flushUnderflow(b, result, rounded(b, opcode, mode, operands));
    }
    if (saturates)
      return saturate(b, result);
    return dropsNegative ? dropNegative(b, result) : result;
  });
}

void changeSign(PtxInstruction& in) {
  applyToLanes(in, in.takeType(allFloats), 1, in.has("ftz"), [&](ArrayRef<Inst*> operands) {
    return in.builder.unary(in.opcode == "abs" ? Op::FAbs : Op::FNeg, operands[0]);
  });
}

void extreme(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool keepsNan = in.has("NaN");
  applyToLanes(in, in.takeType(allFloats), 2, in.has("ftz"), [&](ArrayRef<Inst*> operands) {
    Inst* result = b.binary(in.opcode == "min" ? Op::FMin : Op::FMax, operands[0], operands[1]);
    if (!keepsNan)
      return result;
    Inst* firstIsNan = isNan(b, operands[0]);
    return b.select(b.bitOr(firstIsNan, isNan(b, operands[1])), quietNan(b, result->type), result);
  });
}

void copySign(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType("f32 f64");
  in.expect(3);
  Inst* mask = signBit(b, type.scalar);
  Inst* sign = b.bitAnd(bitsOf(b, in.read(1, type)), mask);
  in.write(b.bitOr(sign, b.bitAnd(bitsOf(b, in.read(2, type)), b.bitNot(mask))));
}

void approximate(PtxInstruction& in) {
  Builder& b = in.builder;
  in.require("approx");
  const StringRef types = llvm::StringSwitch<StringRef>(in.opcode)
                              .Case("rsqrt", "f32 f64")
                              .Case("ex2", "f16 f16x2 bf16 bf16x2 f32")
                              .Case("tanh", "f16 f16x2 bf16 bf16x2 f32")
                              .Default("f32");
  const StringRef name = llvm::StringSwitch<StringRef>(in.opcode)
                             .Case("ex2", "exp2")
                             .Case("lg2", "log2")
                             .Default(in.opcode);
  applyToLanes(in, in.takeType(types), 1, in.has("ftz"), [&](ArrayRef<Inst*> operands) {
    Inst* wide = b.emit(Op::FCast, Scalar::F64, operands);
    Inst* result = b.emit(Op::Math, Scalar::F64, {wide}, 0, ir::makeDetail(name.str()));
    return b.emit(Op::FCast, operands[0]->type, {result});
  });
}

} // namespace

Inst* isNan(Builder& builder, Inst* value) { return builder.binary(Op::FNe, value, value); }

Inst* bitsOf(Builder& builder, Inst* value) {
  return builder.bitcast(value, PtxType{value->type}.raw());
}

Inst* isBelowNormal(Builder& builder, Inst* value) {
  Inst* exponentMask = bitsOf(builder, builder.real(value->type, INFINITY));
  return builder.eq(builder.bitAnd(bitsOf(builder, value), exponentMask),
                    builder.zero(exponentMask->type));
}

Inst* flushSubnormal(Builder& builder, Inst* value) {
  Inst* sign = builder.bitAnd(bitsOf(builder, value), signBit(builder, value->type));
  Inst* zero = builder.bitcast(sign, value->type);
  return builder.select(isBelowNormal(builder, value), zero, value);
}

Inst* flushUnderflow(Builder& builder, Inst* value, Inst* doubled) {
  Inst* sign = signBit(builder, value->type);
  const uint64_t exponentMask = builder.real(value->type, INFINITY)->immediate;
  Inst* limit = builder.integer(sign->type, int64_t{2} << std::countr_zero(exponentMask));
  Inst* isTiny = builder.ult(builder.bitAnd(bitsOf(builder, doubled), builder.bitNot(sign)), limit);
  Inst* zero = builder.bitcast(builder.bitAnd(bitsOf(builder, value), sign), value->type);
  return builder.select(isTiny, zero, value);
}

Inst* twice(Builder& builder, Inst* value) { return builder.binary(Op::FAdd, value, value); }

Inst* saturate(Builder& builder, Inst* value) {
  Inst* positive = builder.binary(Op::FMax, value, builder.zero(value->type));
  return builder.binary(Op::FMin, positive, builder.real(value->type, 1));
}

Inst* dropNegative(Builder& builder, Inst* value) {
  Inst* zero = builder.zero(value->type);
  return builder.select(builder.binary(Op::FLe, value, zero), zero, value);
}

Inst* canonicalNan(Builder& builder, Inst* value) {
  if (value->type == Scalar::F64)
    return value;
  return builder.select(isNan(builder, value), quietNan(builder, value->type), value);
}

Inst* callRounded(Builder& builder, const std::string& stem, StringRef mode, Scalar result,
                  ArrayRef<Inst*> operands) {
  const StringRef suffix =
      llvm::StringSwitch<StringRef>(mode).Case("rm", "rd").Case("rp", "ru").Default(mode);
  return builder.emit(Op::Math, result, operands, 0, ir::makeDetail(stem + "_" + suffix.str()));
}

Inst* packPair(Builder& builder, Inst* low, Inst* high) {
  const auto word = [&](Inst* half) {
    return builder.resize(bitsOf(builder, half), Scalar::I32, false);
  };
  Inst* raised = builder.binary(Op::Shl, word(high), builder.i32(16));
  return builder.bitOr(raised, word(low));
}

PtxTranslations floatInstructions() {
  static constexpr std::array<PtxTranslation, 5> rows{{
      {"add sub mul fma mad div rcp sqrt", arithmetic},
      {"abs neg", changeSign},
      {"min max", extreme},
      {"copysign", copySign},
      {"rsqrt sin cos lg2 ex2 tanh", approximate},
  }};
  return rows;
}

} // namespace cujit::passes
