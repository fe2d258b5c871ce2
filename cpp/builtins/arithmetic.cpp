// Arithmetic and bitwise operators on numbers, with Numba's result types.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using Signatures = std::vector<std::vector<TypeRef>>;
using Lowering = std::function<Value(Context&, const Value&, const Value&)>;

/// Constant exponents up to this are multiplied out, as Numba does.
constexpr int64_t largestMultipliedExponent = 0x10000;

/// The 64-bit integer pairs, and then each of `others` with itself.
Signatures integersAnd(std::initializer_list<TypeRef> others) {
  using types::int64, types::uint64;
  Signatures signatures{{int64, int64}, {int64, uint64}, {uint64, int64}, {uint64, uint64}};
  for (TypeRef type : others)
    signatures.push_back({type, type});
  return signatures;
}

/// Unsigned only where both are.
TypeRef resultType(const Value& left, const Value& right) {
  return left.type->isUnsigned() ? right.type : left.type;
}

void checkDivisor(Context& context, const Value& dividend, const Value& divisor) {
  context.check(truth(context, divisor), ir::CheckKind::ZeroDivisor, PyExc_ZeroDivisionError,
                {{"division by zero (the dividend is ", ")"}, {dividend}});
}

Value partwise(Context& context, Op integerOp, Op floatOp, const Value& left, const Value& right) {
  Value result(resultType(left, right), left.parts);
  for (const auto [part, other] : llvm::zip(result.parts, right.parts))
    part = isFloat(part->type) ? context.fusable(floatOp, part, other)
                               : context.binary(integerOp, part, other);
  return result;
}

Value multiply(Context& context, const Value& left, const Value& right) {
  if (!left.is(Kind::Complex))
    return partwise(context, Op::Mul, Op::FMul, left, right);
  const auto product = [&](size_t i, size_t j) {
    return context.fusable(Op::FMul, left.parts[i], right.parts[j]);
  };
  const std::array products{product(0, 0), product(1, 1), product(0, 1), product(1, 0)};
  return {left.type,
          {context.fusable(Op::FSub, products[0], products[1]),
           context.fusable(Op::FAdd, products[2], products[3])}};
}

Value divide(Context& context, const Value& left, const Value& right) {
  // As in Numba, an approximate division never raises.
  if (!context.settings.fastmath || left.type != types::float32)
    checkDivisor(context, left, right);
  TypeRef type = left.is(Kind::Int) ? types::float64 : left.type;
  Inst* dividend = convert(context, left, type).part();
  return {type, context.floatOp(Op::FDiv, {dividend, convert(context, right, type).part()})};
}

struct Division {
  Inst* quotient;
  Inst* remainder;
};

Division divideUnsigned(Context& context, Inst* dividend, Inst* divisor) {
  Inst* isZero = context.eq(divisor, context.i64(0));
  Inst* safe = context.select(isZero, context.i64(1), divisor);
  return {context.select(isZero, divisor, context.binary(Op::UDiv, dividend, safe)),
          context.binary(Op::URem, dividend, safe)};
}

Division divideSigned(Context& context, Inst* dividend, Inst* divisor) {
  if (divisor->isConst() && divisor->signedValue() > 0 && std::has_single_bit(divisor->immediate))
    return {context.binary(Op::AShr, dividend, context.i64(std::countr_zero(divisor->immediate))),
            context.bitAnd(dividend, context.i64(divisor->signedValue() - 1))};
  // Hardware traps on these two. For both, the product is the quotient wanted.
  Inst* isZero = context.eq(divisor, context.i64(0));
  Inst* isTrivial = context.bitOr(isZero, context.eq(divisor, context.i64(-1)));
  Inst* safe = context.select(isTrivial, context.i64(1), divisor);
  Inst* quotient = context.binary(Op::SDiv, dividend, safe);
  Inst* remainder = context.binary(Op::SRem, dividend, safe);
  Inst* isAbove = context.slt(context.i64(0), remainder);
  Inst* isBelow = context.isNegative(remainder);
  Inst* wasRoundedUp = context.select(context.isNegative(divisor), isAbove, isBelow);
  Inst* floored = context.select(wasRoundedUp, context.sub(quotient, context.i64(1)), quotient);
  return {context.select(isTrivial, context.mul(dividend, divisor), floored),
          context.select(wasRoundedUp, context.add(remainder, divisor), remainder)};
}

/// Python's rules, and NumPy's results for a zero divisor.
Division divideFloats(Context& context, Inst* dividend, Inst* divisor) {
  const Scalar type = dividend->type;
  const auto math = [&](const std::string& name, Inst* first, Inst* second) {
    return context.math(type == Scalar::F32 ? name + "f" : name, type, {first, second});
  };
  Inst* zero = context.zero(type);
  Inst* one = context.real(type, 1);
  const auto isZero = [&](Inst* value) { return context.binary(Op::FEq, value, zero); };
  const auto isNegative = [&](Inst* value) { return context.binary(Op::FLt, value, zero); };

  Inst* truncated = math("fmod", dividend, divisor);
  Inst* isExact = isZero(truncated);
  Inst* divisorIsNegative = isNegative(divisor);
  Inst* signsDiffer = context.bitXor(divisorIsNegative, isNegative(truncated));
  Inst* wasRoundedUp = context.bitAnd(context.bitNot(isExact), signsDiffer);
  Inst* remainder =
      context.select(wasRoundedUp, context.binary(Op::FAdd, truncated, divisor), truncated);
  remainder = context.select(isExact, math("copysign", zero, divisor), remainder);

  Inst* near = context.binary(Op::FDiv, context.binary(Op::FSub, dividend, truncated), divisor);
  near = context.select(wasRoundedUp, context.binary(Op::FSub, near, one), near);
  Inst* below = context.unary(Op::Floor, near);
  Inst* isNearerAbove =
      context.binary(Op::FLt, context.real(type, 0.5), context.binary(Op::FSub, near, below));
  Inst* quotient = context.select(isNearerAbove, context.binary(Op::FAdd, below, one), below);
  Inst* ratio = context.binary(Op::FDiv, dividend, divisor);
  quotient = context.select(isZero(near), math("copysign", zero, ratio), quotient);
  return {context.select(isZero(divisor), ratio, quotient), remainder};
}

Value quotientAndRemainder(Context& context, const Value& left, const Value& right) {
  checkDivisor(context, left, right);
  TypeRef type = resultType(left, right);
  auto* lower = type->isSigned ? divideSigned : divideUnsigned;
  if (type->isFloating())
    lower = divideFloats;
  const Division division = lower(context, left.part(), right.part());
  return makeTuple({{type, division.quotient}, {type, division.remainder}});
}

Value constantPower(Context& context, Value base, int64_t exponent) {
  const Value one = convert(context, indexValue(context.i64(1)), base.type);
  Value result;
  for (int64_t bits = std::abs(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0)
      result = result ? multiply(context, result, base) : base;
    if (bits > 1)
      base = multiply(context, base, base);
  }
  if (!result)
    return one;
  return exponent < 0 ? divide(context, one, result) : result;
}

Value realPower(Context& context, const Value& left, const Value& right) {
  if (right.type->isFloating()) {
    const char* name = right.type == types::float32 ? "powf" : "pow";
    return {left.type, context.math(name, left.type->scalar(), {left.part(), right.part()})};
  }
  const Value base(resultType(left, right), left.parts);
  const int64_t lowest =
      base.type->isFloating() && right.type->isSigned ? -largestMultipliedExponent : 0;
  if (const auto exponent = constantInteger(right))
    if (*exponent >= lowest && *exponent <= largestMultipliedExponent)
      return constantPower(context, base, *exponent);
  const char* routine = base.type->isFloating() ? "powers.of_float" : "powers.of_integer";
  return convert(context, context.callLibrary(routine, {base, right}), base.type);
}

Signatures powerSignatures() {
  Signatures signatures = integersAnd({});
  for (TypeRef base : {types::float32, types::float64})
    for (TypeRef exponent : {types::int32, types::int64, types::uint64})
      signatures.push_back({base, exponent});
  for (TypeRef type : {types::float32, types::float64})
    signatures.push_back({type, type});
  return signatures;
}

Value power(Context& context, Arguments arguments) {
  static const Signatures signatures = powerSignatures();
  Value exponent = arguments[1];
  // A weak integer must not become a float here: multiplying out is faster and more exact.
  if (exponent.is(Kind::Int) && exponent.isConstant() && arguments[0].type->isFloating())
    exponent.parts = {context.integer(exponent.part()->type, exponent.part()->signedValue())};
  const Values operands = convertToBest(context, {arguments[0], exponent}, signatures);
  return operands.empty() ? Value() : realPower(context, operands[0], operands[1]);
}

/// As in NumPy, a count that is negative or past the width shifts every bit out.
Value shift(Context& context, bool isLeft, const Value& left, const Value& right) {
  Inst* count = right.part();
  if (!isLeft && left.type->isSigned)
    return {left.type, context.binary(Op::AShr, left.part(),
                                      context.binary(Op::UMin, count, context.i64(63)))};
  Inst* shifted = context.binary(isLeft ? Op::Shl : Op::LShr, left.part(), count);
  return {left.type, context.select(context.ult(count, context.i64(64)), shifted, context.i64(0))};
}

void addBinary(Registry& registry, const std::string& name, Signatures signatures,
               Lowering lowering) {
  registry.function(name, "a, b",
                    [signatures = std::move(signatures),
                     lowering = std::move(lowering)](Context& context, Arguments arguments) {
                      const Values operands = convertToBest(context, arguments, signatures);
                      return operands.empty() ? Value()
                                              : lowering(context, operands[0], operands[1]);
                    });
}

/// Declines floats, which the signatures alone would convert.
void addBitwise(Registry& registry, const std::string& name, Signatures signatures,
                Lowering lowering) {
  registry.function(name, "a, b",
                    [signatures = std::move(signatures),
                     lowering = std::move(lowering)](Context& context, Arguments arguments) {
                      Values operands = arguments.vec();
                      for (Value& operand : operands) {
                        if (context.has(operand, Whole))
                          operand = asInteger(context, operand);
                        if (!operand.type->isIntegral())
                          return Value();
                      }
                      operands = convertToBest(context, operands, signatures);
                      return lowering(context, operands[0], operands[1]);
                    });
}

Value widened(Context& context, const Value& value) {
  if (!value.type->isIntegral())
    return value;
  return convert(context, value, value.type->isUnsigned() ? types::uint64 : types::int64);
}

Value negate(Context& context, Arguments arguments) {
  Value value = arguments[0].is(Kind::Bool) ? widened(context, arguments[0]) : arguments[0];
  if (!value.type->isNumber())
    return {};
  for (Inst*& part : value.parts)
    part = isFloat(part->type) ? context.unary(Op::FNeg, part)
                               : context.sub(context.zero(part->type), part);
  return widened(context, value);
}

Value invert(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  if (!value.type->isIntegral())
    return {};
  const Value inverted(value.type, context.bitNot(value.part()));
  return value.is(Kind::Bool) ? inverted : widened(context, inverted);
}

void registerBitwise(Registry& registry) {
  Signatures withBooleans = integersAnd({});
  withBooleans.insert(withBooleans.begin(), {types::boolean, types::boolean});
  for (const auto& [name, op] :
       {std::pair{"operator.and_", Op::And}, {"operator.or_", Op::Or}, {"operator.xor", Op::Xor}})
    addBitwise(registry, name, withBooleans,
               [op = op](Context& context, const Value& left, const Value& right) {
                 return partwise(context, op, op, left, right);
               });
  for (const bool isLeft : {true, false})
    addBitwise(registry, isLeft ? "operator.lshift" : "operator.rshift", integersAnd({}),
               [isLeft](Context& context, const Value& left, const Value& right) {
                 return shift(context, isLeft, left, right);
               });
  registry.function("operator.invert", "a", invert);
}

} // namespace

void registerArithmetic(Registry& registry) {
  using namespace types;
  const Signatures all = integersAnd({float32, float64, float16, bfloat16, complex64, complex128});
  addBinary(registry, "operator.add", all, [](Context& context, const Value& a, const Value& b) {
    return partwise(context, Op::Add, Op::FAdd, a, b);
  });
  addBinary(registry, "operator.sub", all, [](Context& context, const Value& a, const Value& b) {
    return partwise(context, Op::Sub, Op::FSub, a, b);
  });
  addBinary(registry, "operator.mul", all, multiply);
  addBinary(registry, "operator.truediv", integersAnd({float32, float64, float16, bfloat16}),
            divide);

  const Signatures ordered = integersAnd({float32, float64});
  addBinary(registry, "builtins.divmod", ordered, quotientAndRemainder);
  for (const size_t position : {0U, 1U})
    addBinary(registry, position == 0 ? "operator.floordiv" : "operator.mod", ordered,
              [position](Context& context, const Value& a, const Value& b) {
                return quotientAndRemainder(context, a, b).member(position);
              });
  registry.function("operator.pow", "a, b", power);
  registry.function("builtins.pow", "base, exp", [](Context& context, Arguments arguments) {
    return context.callBuiltin("operator.pow", arguments);
  });

  registry.function("operator.neg", "a", negate);
  registry.function("operator.pos", "a", [](Context& context, Arguments arguments) {
    return arguments[0].type->isNumber() ? widened(context, arguments[0]) : Value();
  });
  registerBitwise(registry);
}

} // namespace cujit::builtins
