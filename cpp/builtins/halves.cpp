// `cuda.fp16` and `cuda.bf16`. Each arithmetic function serves both types.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/real_math.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using Lowering = std::function<Value(Context&, Arguments)>;

/// The first 16-bit operand decides the type, and the others are converted to it.
void addHalf(Registry& registry, const std::string& name, size_t arity, Lowering lowering) {
  static constexpr std::array parameters{"a", "a, b", "a, b, c"};
  registry.function("cuda.fp16." + name, parameters.at(arity - 1),
                    [lowering = std::move(lowering)](Context& context, Arguments arguments) {
                      const auto isHalf = [](const Value& x) {
                        return x.type->isFloating() && x.type->bits == 16;
                      };
                      const auto isReal = [](const Value& x) { return x.type->isReal(); };
                      const auto* half = llvm::find_if(arguments, isHalf);
                      if (half == arguments.end() || !llvm::all_of(arguments, isReal))
                        return Value();
                      Values operands;
                      for (const Value& argument : arguments)
                        operands.push_back(convert(context, argument, half->type));
                      return lowering(context, operands);
                    });
}

Lowering primitive(Op op) {
  return [op](Context& context, Arguments x) {
    return Value(x[0].type, context.floatOp(op, partsOf(x)));
  };
}

Inst* isNan(Context& context, const Value& x) {
  return context.binary(Op::FNe, x.part(), x.part());
}

Inst* areUnordered(Context& context, Arguments x) {
  Inst* first = isNan(context, x[0]);
  return context.bitOr(first, isNan(context, x[1]));
}

Lowering saturated(Op op) {
  return [op](Context& context, Arguments x) {
    const Scalar type = x[0].type->scalar();
    Inst* positive = context.binary(Op::FMax, context.floatOp(op, partsOf(x)), context.zero(type));
    return Value(x[0].type, context.binary(Op::FMin, positive, context.real(type, 1)));
  };
}

Value rectifiedFma(Context& context, Arguments x) {
  Inst* sum = context.floatOp(Op::Fma, partsOf(x));
  Inst* zero = context.zero(sum->type);
  return {x[0].type, context.select(context.binary(Op::FLe, sum, zero), zero, sum)};
}

Lowering propagatingNan(Op op) {
  return [op](Context& context, Arguments x) {
    Inst* nan = context.real(x[0].type->scalar(), std::numeric_limits<double>::quiet_NaN());
    Inst* extreme = context.binary(op, x[0].part(), x[1].part());
    return Value(x[0].type, context.select(areUnordered(context, x), nan, extreme));
  };
}

Value signOfInfinity(Context& context, Arguments x) {
  const auto equals = [&](double value) {
    Inst* holds = context.binary(Op::FEq, x[0].part(), context.real(x[0].type->scalar(), value));
    return context.resize(holds, Scalar::I32, false);
  };
  Inst* isPositive = equals(std::numeric_limits<double>::infinity());
  return {types::int32, context.sub(isPositive, equals(-std::numeric_limits<double>::infinity()))};
}

Value reciprocal(Context& context, Arguments x) {
  return {x[0].type,
          context.floatOp(Op::FDiv, {context.real(x[0].type->scalar(), 1), x[0].part()})};
}

Value approximateTanh(Context& context, Arguments x) {
  const Value wide = convert(context, x[0], types::float32);
  Inst* result =
      context.emit(Op::Math, Scalar::F32, wide.parts, 0, ir::makeDetail("tanhf"), ir::Approximate);
  return convert(context, {types::float32, result}, x[0].type);
}

void registerComparison(Registry& registry, const std::string& name, Op op, bool isSwapped) {
  for (const bool ifUnordered : {false, true})
    addHalf(registry, ifUnordered ? name + "u" : name, 2, [=](Context& context, Arguments x) {
      Inst* holds = context.binary(op, x[isSwapped ? 1 : 0].part(), x[isSwapped ? 0 : 1].part());
      if (ifUnordered == (op == Op::FNe))
        return boolValue(holds);
      return boolValue(context.bitXor(holds, areUnordered(context, x)));
    });
}

void registerHalfArithmetic(Registry& registry) {
  using Row = std::pair<std::string, Op>;
  for (const auto& [name, op] :
       {Row{"hadd", Op::FAdd}, Row{"hsub", Op::FSub}, Row{"hmul", Op::FMul}}) {
    addHalf(registry, name, 2, primitive(op));
    addHalf(registry, name + "_rn", 2, primitive(op));
    addHalf(registry, name + "_sat", 2, saturated(op));
  }
  for (const auto& [name, op] : {Row{"hmax", Op::FMax}, Row{"hmin", Op::FMin}}) {
    addHalf(registry, name, 2, primitive(op));
    addHalf(registry, name + "_nan", 2, propagatingNan(op));
  }
  for (const auto& [name, op] :
       {Row{"hneg", Op::FNeg}, Row{"habs", Op::FAbs}, Row{"hsqrt", Op::Sqrt},
        Row{"hfloor", Op::Floor}, Row{"hceil", Op::Ceil}, Row{"htrunc", Op::FTrunc},
        Row{"hrint", Op::Rint}})
    addHalf(registry, name, 1, primitive(op));
  for (const llvm::StringRef name :
       llvm::split("sin cos tanh exp exp2 exp10 log log2 log10 rsqrt", ' '))
    addHalf(registry, "h" + name.str(), 1,
            [name](Context& context, Arguments x) { return realFunction(context, name.str(), x); });
  addHalf(registry, "hdiv", 2, primitive(Op::FDiv));
  addHalf(registry, "hfma", 3, primitive(Op::Fma));
  addHalf(registry, "hfma_sat", 3, saturated(Op::Fma));
  addHalf(registry, "hfma_relu", 3, rectifiedFma);
  addHalf(registry, "hrcp", 1, reciprocal);
  addHalf(registry, "htanh_approx", 1, approximateTanh);
  addHalf(registry, "hisinf", 1, signOfInfinity);
  addHalf(registry, "hisnan", 1,
          [](Context& context, Arguments x) { return boolValue(isNan(context, x[0])); });
  registerComparison(registry, "heq", Op::FEq, false);
  registerComparison(registry, "hne", Op::FNe, false);
  registerComparison(registry, "hlt", Op::FLt, false);
  registerComparison(registry, "hle", Op::FLe, false);
  registerComparison(registry, "hgt", Op::FLt, true);
  registerComparison(registry, "hge", Op::FLe, true);
}

struct Rounding {
  const char* suffix;
  Op toWhole;
};

constexpr Rounding towardZero{"_rz", Op::FTrunc};
constexpr std::array<Rounding, 4> roundings{
    {{"_rn", Op::Rint}, towardZero, {"_rd", Op::Floor}, {"_ru", Op::Ceil}}};

/// A bfloat16 is the upper half of a float32. Two roundings in one direction equal a single one.
Value toBFloat(Context& context, const Value& x, const Rounding& rounding) {
  if (rounding.toWhole == Op::Rint)
    return convert(context, x, types::bfloat16);
  Value single = x;
  if (x.is(Kind::Int))
    single = {types::float32,
              context.math(concat(x.type->isSigned ? "ll" : "ull", "2float", rounding.suffix),
                           Scalar::F32, context.resize(x.part(), Scalar::I64, x.type->isSigned))};
  Inst* bits = context.bitcast(single.part(), Scalar::I32);
  if (rounding.toWhole != Op::FTrunc) {
    Inst* isAway =
        context.eq(context.isNegative(bits), context.boolean(rounding.toWhole == Op::Floor));
    bits = context.add(bits, context.select(isAway, context.i32(0xFFFF), context.i32(0)));
  }
  bits = context.select(isNan(context, single), context.i32(INT32_MAX), bits);
  Inst* upper = context.resize(context.binary(Op::LShr, bits, context.i32(16)), Scalar::I16, false);
  return {types::bfloat16, context.bitcast(upper, Scalar::BF16)};
}

Value toInteger(Context& context, const Value& x, TypeRef type, const Rounding& rounding) {
  Inst* whole = context.unary(rounding.toWhole, convert(context, x, types::float32).part());
  Value result = convert(context, {types::float32, whole},
                         types::integer(std::max(type->bits, 32U), type->isSigned));
  if (type->bits >= 32)
    return result;
  Inst* part = result.part();
  if (type->isSigned)
    part = context.binary(Op::SMax,
                          context.binary(Op::SMin, part, context.i32(llvm::maxIntN(type->bits))),
                          context.i32(llvm::minIntN(type->bits)));
  else
    part = context.binary(Op::UMin, part, context.i32(llvm::maxIntN(type->bits + 1)));
  return {type, context.resize(part, type->scalar(), type->isSigned)};
}

void addConversion(Registry& registry, const std::string& name, TypeRef from,
                   std::function<Value(Context&, const Value&)> lower) {
  registry.function(
      "cuda.bf16." + name, "x", [from, lower = std::move(lower)](Context& context, Arguments x) {
        return x[0].type->isReal() ? lower(context, convert(context, x[0], from)) : Value();
      });
}

void registerConversions(Registry& registry) {
  using namespace types;
  const auto addToInteger = [&](TypeRef type, const Rounding& rounding) {
    addConversion(
        registry, "bfloat16_to_" + type->name + rounding.suffix, bfloat16,
        [=](Context& context, const Value& x) { return toInteger(context, x, type, rounding); });
  };
  for (const Rounding& rounding : roundings) {
    for (TypeRef type : {int16, uint16, int32, uint32, int64, uint64, float32}) {
      addConversion(
          registry, type->name + "_to_bfloat16" + rounding.suffix, type,
          [=](Context& context, const Value& x) { return toBFloat(context, x, rounding); });
      if (type->is(Kind::Int))
        addToInteger(type, rounding);
    }
  }
  addToInteger(int8, towardZero);
  addToInteger(uint8, towardZero);
  using Pair = std::pair<TypeRef, TypeRef>;
  for (const auto& [from, to] :
       {Pair{float32, bfloat16}, Pair{float64, bfloat16}, Pair{bfloat16, float32}})
    addConversion(registry, from->name + "_to_" + to->name, from,
                  [to = to](Context& context, const Value& x) { return convert(context, x, to); });
  for (const auto& [from, to] : {Pair{int16, bfloat16}, Pair{uint16, bfloat16},
                                 Pair{bfloat16, int16}, Pair{bfloat16, uint16}})
    addConversion(registry, from->name + "_as_" + to->name, from,
                  [to = to](Context& context, const Value& x) {
                    return Value(to, context.bitcast(x.part(), to->scalar()));
                  });
}

} // namespace

void registerHalves(Registry& registry) {
  registerHalfArithmetic(registry);
  registerConversions(registry);
}

} // namespace cujit::builtins
