#include "builtins/join.h"

#include "types/conversion.h"

namespace cujit::builtins {
namespace {

bool isWeakNumber(const Description& description) {
  return description.type->isNumber() && (description.traits.front() & Weak) != 0;
}

bool isWholeNumber(const Description& description) {
  return description.type->isIntegral() || (description.traits.front() & Whole) != 0;
}

Description joinNumbers(const Description& first, const Description& second) {
  const auto typeBeside = [](const Description& one, const Description& other) {
    const bool adapts = isWeakNumber(one) && !isWeakNumber(other);
    return adapts ? adaptedLiteralType(one.type, other.type) : one.type;
  };
  TypeRef type = unify(typeBeside(first, second), typeBeside(second, first));
  uint8_t traits = isWeakNumber(first) && isWeakNumber(second) ? Weak : 0;
  if (type->isFloating() && isWholeNumber(first) && isWholeNumber(second))
    traits |= Whole;
  return {type, std::vector<uint8_t>(type->parts.size(), traits)};
}

} // namespace

TypeRef adaptedLiteralType(TypeRef literal, TypeRef other) {
  if (!other->isNumber() || other->isIntegral())
    return literal;
  if (literal->is(Kind::Complex) && other->isFloating())
    return unify(other, types::complex64);
  return other;
}

Description describeValue(const Context& context, const Value& value) {
  Description description{value.type};
  for (const ir::Inst* part : value.parts)
    description.traits.push_back(context.traitsOf(part) & (Whole | Weak));
  return description;
}

Description joinDescriptions(const Description& first, const Description& second) {
  if (first.type->isNumber() && second.type->isNumber())
    return joinNumbers(first, second);
  Description joined{unify(first.type, second.type)};
  if (!joined.type)
    return joined;
  joined.traits.resize(joined.type->parts.size());
  if (first.type == second.type)
    for (size_t i = 0; i < joined.traits.size(); ++i)
      joined.traits[i] = first.traits[i] & second.traits[i];
  return joined;
}

Value describedValue(Context& context, const Description& description,
                     llvm::ArrayRef<ir::Inst*> parts) {
  Value value(description.type, parts);
  for (const auto [part, traits] : llvm::zip(value.parts, description.traits))
    part = context.withTraits(part, traits);
  return value;
}

} // namespace cujit::builtins
