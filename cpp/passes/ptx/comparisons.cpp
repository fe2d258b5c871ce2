// Comparing, classifying and selecting.
#include "passes/ptx/floats.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using llvm::StringRef;

constexpr StringRef comparedTypes = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 bf16 f32 f64";

Inst* compareIntegers(Builder& b, StringRef relation, bool isSigned, Inst* x, Inst* y) {
  if (ptx::isAmong(relation, "eq ne"))
    return relation == "eq" ? b.eq(x, y) : b.ne(x, y);
  if (ptx::isAmong(relation, "gt ge hi hs"))
    std::swap(x, y);
  if (ptx::isAmong(relation, "lt gt lo hi"))
    return b.binary(isSigned ? Op::SLt : Op::ULt, x, y);
  return b.binary(isSigned ? Op::SLe : Op::ULe, x, y);
}

Inst* compareFloats(Builder& b, StringRef relation, Inst* x, Inst* y) {
  Inst* firstIsNan = isNan(b, x);
  Inst* isUnordered = b.bitOr(firstIsNan, isNan(b, y));
  if (ptx::isAmong(relation, "nan num"))
    return relation == "nan" ? isUnordered : b.bitNot(isUnordered);
  const bool acceptsNan = relation.consume_back("u");
  if (relation.starts_with("g"))
    std::swap(x, y);
  const Op op = llvm::StringSwitch<Op>(relation)
                    .Case("eq", Op::FEq)
                    .Case("ne", Op::FNe)
                    .EndsWith("t", Op::FLt)
                    .Default(Op::FLe);
  return b.select(isUnordered, b.boolean(acceptsNan), b.binary(op, x, y));
}

StringRef relationsOf(PtxType type) {
  if (isFloat(type.scalar))
    return "eq ne lt le gt ge equ neu ltu leu gtu geu num nan";
  if (type.isUntyped)
    return "eq ne";
  return type.isSigned ? "eq ne lt le gt ge" : "eq ne lt le gt ge lo ls hi hs";
}

/// The comparison's outcome and its opposite, each combined with the last operand if there is one.
std::pair<Inst*, Inst*> compare(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(comparedTypes);
  const bool isReal = isFloat(type.scalar);
  const StringRef relation = in.require(relationsOf(type));
  const StringRef combiner = in.take("and or xor");
  const bool flushes = isReal && in.has("ftz");
  in.expect(combiner.empty() ? 3 : 4);
  const auto read = [&](size_t position) {
    return flushes ? flushSubnormal(b, in.read(position, type)) : in.read(position, type);
  };
  Inst* x = read(1);
  Inst* y = read(2);
  Inst* holds =
      isReal ? compareFloats(b, relation, x, y) : compareIntegers(b, relation, type.isSigned, x, y);
  if (combiner.empty())
    return {holds, b.bitNot(holds)};
  const Op op =
      llvm::StringSwitch<Op>(combiner).Case("and", Op::And).Case("or", Op::Or).Default(Op::Xor);
  Inst* other = in.read(3, predicateType);
  return {b.binary(op, holds, other), b.binary(op, b.bitNot(holds), other)};
}

void setPredicate(PtxInstruction& in) {
  const auto [holds, opposite] = compare(in);
  in.writeBoth(holds, opposite);
}

void setRegister(PtxInstruction& in) {
  Builder& b = in.builder;
  const Scalar scalar = in.takeType("u32 s32 f32").scalar;
  Inst* ifTrue = isFloat(scalar) ? b.real(scalar, 1) : b.i32(-1);
  in.write(b.select(compare(in).first, ifTrue, b.zero(scalar)));
}

void select(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType(registerTypes);
  const PtxType tested = in.opcode == "selp" ? predicateType : in.takeType("s32 f32");
  const bool flushes = isFloat(tested.scalar) && in.has("ftz");
  in.expect(4);
  Inst* test = in.read(3, tested);
  if (in.opcode == "slct")
    test = b.binary(isFloat(tested.scalar) ? Op::FLe : Op::SLe, b.zero(tested.scalar),
                    flushes ? flushSubnormal(b, test) : test);
  Inst* ifTrue = in.read(1, type);
  in.write(b.select(test, ifTrue, in.read(2, type)));
}

void classify(PtxInstruction& in) {
  Builder& b = in.builder;
  const StringRef wanted = in.require("finite infinite number notanumber normal subnormal");
  const PtxType type = in.takeType("f32 f64");
  in.expect(2);
  Inst* x = in.read(1, type);
  if (wanted.ends_with("number"))
    return in.write(b.binary(wanted == "number" ? Op::FEq : Op::FNe, x, x));
  Inst* size = b.unary(Op::FAbs, x);
  Inst* infinity = b.real(type.scalar, INFINITY);
  if (wanted.ends_with("finite"))
    return in.write(b.binary(wanted == "finite" ? Op::FLt : Op::FEq, size, infinity));
  // PTX counts zero as normal.
  Inst* isSmall = isBelowNormal(b, x);
  Inst* isSubnormal = b.bitAnd(isSmall, b.binary(Op::FNe, x, b.zero(type.scalar)));
  Inst* isFinite = b.binary(Op::FLt, size, infinity);
  in.write(wanted == "subnormal" ? isSubnormal : b.bitAnd(isFinite, b.bitNot(isSubnormal)));
}

} // namespace

PtxTranslations comparisonInstructions() {
  static constexpr std::array<PtxTranslation, 4> rows{{
      {"setp", setPredicate},
      {"set", setRegister},
      {"selp slct", select},
      {"testp", classify},
  }};
  return rows;
}

} // namespace cujit::passes
