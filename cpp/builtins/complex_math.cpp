// `cmath`, and complex `/` and `**`. This gives them their types; cujit.library.complex has the
// rest.
#include "builtins/casts.h"
#include "builtins/families.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::builtins {
namespace {

/// Up to this, a constant whole exponent becomes multiplications.
constexpr double largestMultipliedExponent = 100;

Values asComplex(Context& context, Arguments arguments) {
  const std::vector<std::vector<TypeRef>> signatures{
      std::vector(arguments.size(), types::complex64),
      std::vector(arguments.size(), types::complex128)};
  const auto isNumber = [](const Value& value) { return value.type->isNumber(); };
  return llvm::all_of(arguments, isNumber) ? convertToBest(context, arguments, signatures)
                                           : Values();
}

Values operandsOfOperator(Context& context, Arguments arguments) {
  const bool hasComplex = arguments[0].is(Kind::Complex) || arguments[1].is(Kind::Complex);
  return hasComplex ? asComplex(context, arguments) : Values();
}

/// The routine works on complex128, and the result is rounded to the operands' type.
Value callWidened(Context& context, const std::string& routine, Values operands) {
  if (operands.empty())
    return {};
  TypeRef type = operands[0].type;
  for (Value& operand : operands)
    operand = convert(context, operand, types::complex128);
  return convert(context, context.callLibrary("complex." + routine, operands), type);
}

Value divide(Context& context, Arguments arguments) {
  const Values operands = operandsOfOperator(context, arguments);
  if (operands.empty())
    return {};
  context.check(truth(context, operands[1]), ir::CheckKind::ZeroDivisor, PyExc_ZeroDivisionError,
                {{"complex division by zero"}});
  return context.callLibrary("complex.divide", operands);
}

Value multipliedOut(Context& context, const Value& base, unsigned exponent) {
  if (exponent == 1)
    return base;
  const Value half = multipliedOut(context, base, exponent / 2);
  const Value square = context.callBuiltin("operator.mul", {half, half});
  return exponent % 2 == 0 ? square : context.callBuiltin("operator.mul", {square, base});
}

Value power(Context& context, Arguments arguments) {
  const Values operands = operandsOfOperator(context, arguments);
  if (!operands.empty() && operands[1].isConstant() && operands[1].parts[1]->floatValue() == 0) {
    const double exponent = operands[1].part()->floatValue();
    if (exponent >= 1 && exponent <= largestMultipliedExponent && exponent == std::floor(exponent))
      return multipliedOut(context, operands[0], static_cast<unsigned>(exponent));
  }
  return callWidened(context, "power", operands);
}

Value fromPolar(Context& context, Arguments arguments) {
  static const std::vector<std::vector<TypeRef>> signatures{{types::float32, types::float32},
                                                            {types::float64, types::float64}};
  const Values operands = convertToBest(context, arguments, signatures);
  return operands.empty() ? Value() : context.callLibrary("complex.rect", operands);
}

} // namespace

void registerComplexMath(Registry& registry) {
  registry.function("operator.truediv", "a, b", divide);
  registry.function("operator.pow", "a, b", power);
  registry.function("cmath.rect", "r, phi", fromPolar);
  registry.function("cmath.log", "z, base", [](Context& context, Arguments arguments) {
    return callWidened(context, "log_to_base", asComplex(context, arguments));
  });
  for (const llvm::StringRef name : llvm::split(
           "sqrt log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh", ' '))
    registry.function("cmath." + name.str(), "z", [name](Context& context, Arguments arguments) {
      return callWidened(context, name.str(), asComplex(context, arguments));
    });
  for (const llvm::StringRef name : llvm::split("exp phase polar isnan isinf isfinite", ' '))
    registry.function("cmath." + name.str(), "z", [name](Context& context, Arguments arguments) {
      const Values operands = asComplex(context, arguments);
      return operands.empty() ? Value() : context.callLibrary("complex." + name.str(), operands);
    });
}

} // namespace cujit::builtins
