// Python's `math`: float32 gives float32, and integers give float64.
#include "builtins/real_math.h"

#include "builtins/casts.h"
#include "builtins/families.h"

#include <llvm/ADT/StringExtras.h>

#include <numbers>

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using Lowering = std::function<Value(Context&, Arguments)>;

/// Which signatures a function has besides those of float32 and float64.
enum Extra : uint8_t { OnlyWide = 0, Integers = 1, Halves = 2 };

void addFunction(Registry& registry, const std::string& name, llvm::StringRef parameters,
                 unsigned extras, Lowering lowering) {
  std::vector<TypeRef> operandTypes{types::float32, types::float64};
  if ((extras & Integers) != 0)
    operandTypes.insert(operandTypes.begin(), {types::int64, types::uint64});
  if ((extras & Halves) != 0)
    operandTypes.insert(operandTypes.end(), {types::float16, types::bfloat16});
  std::vector<std::vector<TypeRef>> signatures;
  signatures.reserve(operandTypes.size());
  for (TypeRef type : operandTypes)
    signatures.emplace_back(parameters.count(',') + 1, type);

  registry.function(name, parameters,
                    [signatures = std::move(signatures),
                     lowering = std::move(lowering)](Context& context, Arguments arguments) {
                      Values operands = convertToBest(context, arguments, signatures);
                      for (Value& operand : operands)
                        if (operand.is(Kind::Int))
                          operand = convert(context, operand, types::float64);
                      return operands.empty() ? Value() : lowering(context, operands);
                    });
}

Lowering libdevice(llvm::StringRef name) {
  return
      [name = name.str()](Context& context, Arguments x) { return realFunction(context, name, x); };
}

Lowering primitive(Op op) {
  return [op](Context& context, Arguments x) {
    return Value(x[0].type, context.floatOp(op, partsOf(x)));
  };
}

Lowering rounding(Op op) {
  return [op](Context& context, Arguments x) {
    return context.withTraits(Value(x[0].type, context.unary(op, x[0].part())), Whole);
  };
}

Lowering scaling(double factor) {
  return [factor](Context& context, Arguments x) {
    Inst* scale = context.real(x[0].type->scalar(), factor);
    return Value(x[0].type, context.floatOp(Op::FMul, {x[0].part(), scale}));
  };
}

Lowering comparedWithInfinity(Op op) {
  return [op](Context& context, Arguments x) {
    Inst* infinity = context.real(x[0].type->scalar(), std::numeric_limits<double>::infinity());
    return boolValue(context.binary(op, context.unary(Op::FAbs, x[0].part()), infinity));
  };
}

Value isNan(Context& context, Arguments x) {
  return boolValue(context.binary(Op::FNe, x[0].part(), x[0].part()));
}

std::string nameFor(const std::string& name, TypeRef type) {
  return type == types::float64 ? name : name + "f";
}

/// For a function that writes a second result through a pointer.
Value twoResults(Context& context, const char* name, const Value& x, TypeRef second) {
  const auto detail = ir::makeDetail(nameFor(name, x.type), {x.type->scalar(), second->scalar()});
  return {types::tuple({x.type, second}),
          context.results(context.emit(Op::Math, Scalar::Void, x.parts, 0, detail))};
}

Value loadExponent(Context& context, Arguments arguments) {
  const Value exponent = asInteger(context, arguments[1]);
  if (!arguments[0].type->isReal() || !exponent)
    return {};
  const Value x =
      convert(context, arguments[0],
              arguments[0].type->isFloating() && arguments[0].type->bits <= 32 ? types::float32
                                                                               : types::float64);
  // Any exponent past this already overflows or underflows.
  constexpr int64_t bound = 1 << 16;
  Inst* wide = convert(context, exponent, types::int64).part();
  wide = context.binary(exponent.type->isSigned ? Op::SMin : Op::UMin, wide, context.i64(bound));
  wide = context.binary(Op::SMax, wide, context.i64(-bound));
  return {x.type, context.math(nameFor("ldexp", x.type), x.type->scalar(),
                               {x.part(), context.resize(wide, Scalar::I32, true)})};
}

Value power(Context& context, Arguments arguments) {
  using namespace types;
  static const std::vector<std::vector<TypeRef>> signatures{
      {float32, float32}, {float64, float64}, {float32, int32}, {float64, int32}};
  const Values x = convertToBest(context, arguments, signatures);
  if (x.empty())
    return {};
  const std::string name = nameFor(x[1].type == int32 ? "powi" : "pow", x[0].type);
  return {x[0].type, context.math(name, x[0].type->scalar(), partsOf(x))};
}

Value logarithmToBase(Context& context, Arguments x) {
  Inst* numerator = realFunction(context, "log", x[0]).part();
  Inst* denominator = realFunction(context, "log", x[1]).part();
  return {x[0].type, context.floatOp(Op::FDiv, {numerator, denominator})};
}

Value hypotenuse(Context& context, Arguments arguments) {
  if (arguments.size() < 3)
    return {};
  Value length = arguments[0];
  for (const Value& side : arguments.drop_front())
    length = context.callBuiltin("math.hypot", {length, side});
  return length;
}

void addLibdevice(Registry& registry, llvm::StringRef names, llvm::StringRef parameters,
                  unsigned extras) {
  for (const llvm::StringRef name : llvm::split(names, ' '))
    addFunction(registry, "math." + name.str(), parameters, extras, libdevice(name));
}

} // namespace

Value realFunction(Context& context, const std::string& name, Arguments operands) {
  TypeRef type = operands[0].type;
  TypeRef wide = type->bits < 32 ? types::float32 : type;
  ir::Insts parts;
  for (const Value& operand : operands)
    parts.push_back(convert(context, operand, wide).part());
  return convert(context, {wide, context.math(nameFor(name, wide), wide->scalar(), parts)}, type);
}

void registerRealMath(Registry& registry) {
  constexpr unsigned any = Integers | Halves;
  addLibdevice(registry, "sin cos exp exp2 log log2 log10", "x", any);
  addLibdevice(registry, "tan asin acos atan sinh cosh asinh acosh atanh expm1 log1p cbrt", "x",
               Integers);
  addLibdevice(registry, "tanh erf erfc lgamma", "x", Integers);
  addLibdevice(registry, "atan2 hypot", "x, y", Integers);
  addLibdevice(registry, "copysign fmod remainder nextafter", "x, y", OnlyWide);
  addFunction(registry, "math.gamma", "x", Integers, libdevice("tgamma"));
  addFunction(registry, "cuda.cbrt", "a", OnlyWide, libdevice("cbrt"));

  addFunction(registry, "math.sqrt", "x", any, primitive(Op::Sqrt));
  addFunction(registry, "math.fabs", "x", any, primitive(Op::FAbs));
  addFunction(registry, "math.fma", "x, y, z", Halves, primitive(Op::Fma));
  addFunction(registry, "cuda.fma", "a, b, c", Halves, primitive(Op::Fma));
  addFunction(registry, "math.floor", "x", any, rounding(Op::Floor));
  addFunction(registry, "math.ceil", "x", any, rounding(Op::Ceil));
  addFunction(registry, "math.trunc", "x", any, rounding(Op::FTrunc));
  addFunction(registry, "cujit.rint", "x", any, rounding(Op::Rint));
  addFunction(registry, "math.degrees", "x", Integers, scaling(180 / std::numbers::pi));
  addFunction(registry, "math.radians", "x", Integers, scaling(std::numbers::pi / 180));
  addFunction(registry, "math.isnan", "x", any, isNan);
  addFunction(registry, "math.isinf", "x", any, comparedWithInfinity(Op::FEq));
  addFunction(registry, "math.isfinite", "x", any, comparedWithInfinity(Op::FLt));
  addFunction(registry, "math.log", "x, base", Integers, logarithmToBase);
  addFunction(registry, "math.frexp", "x", OnlyWide, [](Context& context, Arguments x) {
    return twoResults(context, "frexp", x[0], types::int32);
  });
  addFunction(registry, "math.modf", "x", OnlyWide, [](Context& context, Arguments x) {
    return twoResults(context, "modf", x[0], x[0].type);
  });
  registry.function("math.ldexp", "x, i", loadExponent);
  registry.function("math.pow", "x, y", power);
  registry.function("math.hypot", "*", hypotenuse);
}

} // namespace cujit::builtins
