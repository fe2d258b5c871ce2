#include "launch/conversion.h"

#include "support/error.h"
#include "types/conversion.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/MathExtras.h>

namespace cujit::launch {
namespace {

using Slots = llvm::SmallVectorImpl<uint64_t>;

const llvm::fltSemantics& halfFormatOf(TypeRef type) {
  return type->is(Kind::BFloat) ? llvm::APFloat::BFloat() : llvm::APFloat::IEEEhalf();
}

double realValue(TypeRef type, uint64_t bits) {
  if (type->isIntegral())
    return type->isSigned ? static_cast<double>(static_cast<int64_t>(bits))
                          : static_cast<double>(bits);
  if (type == types::float64)
    return std::bit_cast<double>(bits);
  if (type == types::float32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return llvm::APFloat(halfFormatOf(type), llvm::APInt(16, bits)).convertToDouble();
}

uint64_t floatBits(TypeRef type, double value) {
  if (type == types::float64)
    return std::bit_cast<uint64_t>(value);
  if (type == types::float32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  llvm::APFloat narrowed(value);
  bool isInexact = false;
  narrowed.convert(halfFormatOf(type), llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return narrowed.bitcastToAPInt().getZExtValue();
}

/// A value that fits the width as either signed or unsigned keeps its bits, so that -1 is a mask.
uint64_t integerBits(TypeRef to, TypeRef from, uint64_t bits) {
  bool isNegative = from->isSigned && static_cast<int64_t>(bits) < 0;
  if (from->isFloating()) {
    const double value = std::trunc(realValue(from, bits));
    if (std::isnan(value) || value < -0x1p63 || value >= 0x1p64)
      throw Error("OverflowError", concat(value, " cannot be passed as ", to));
    isNegative = value < 0;
    bits = isNegative ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  }
  if (isNegative ? !llvm::isIntN(to->bits, static_cast<int64_t>(bits))
                 : !llvm::isUIntN(to->bits, bits))
    throw Error("OverflowError",
                concat(isNegative ? concat(static_cast<int64_t>(bits)) : concat(bits),
                       " does not fit in ", to, ", the type in the kernel's signature"));
  return to->isSigned ? llvm::SignExtend64(bits, to->bits)
                      : bits & llvm::maskTrailingOnes<uint64_t>(to->bits);
}

void appendNumber(Slots& out, TypeRef to, TypeRef from, const uint64_t* parts) {
  const bool isComplex = from->is(Kind::Complex);
  if (to->is(Kind::Complex)) {
    const TypeRef real = isComplex ? from->element : from;
    out.push_back(floatBits(to->element, realValue(real, parts[0])));
    out.push_back(floatBits(to->element, isComplex ? realValue(real, parts[1]) : 0));
  } else if (to->isFloating()) {
    out.push_back(floatBits(to, realValue(from, parts[0])));
  } else if (to->is(Kind::Bool)) {
    out.push_back(realValue(from, parts[0]) != 0);
  } else {
    out.push_back(integerBits(to, from, parts[0]));
  }
}

bool isArrayPassableAs(TypeRef from, TypeRef to) {
  return from->is(Kind::Array) && to->is(Kind::Array) &&
         conversionBetween(from, to) != Conversion::Impossible;
}

} // namespace

ArgumentConversion::ArgumentConversion(TypeList given, TypeList wanted) {
  if (given.size() != wanted.size())
    throw Error("TypeError",
                concat("the kernel takes ", wanted.size(), " arguments, but got ", given.size()));
  uint32_t source = 0;
  for (size_t i = 0; i < given.size(); ++i) {
    movedTo.resize(source + given[i]->parts.size());
    if (!plan(given[i], wanted[i], source))
      throw Error("TypeError", concat("argument ", i + 1, " is ", given[i],
                                      ", but the kernel's signature has ", wanted[i]));
    source += given[i]->parts.size();
  }
  isIdentity = isIdentity && produced == source;
}

void ArgumentConversion::copy(uint32_t source, size_t count) {
  if (count == 0)
    return;
  isIdentity = isIdentity && produced == source;
  for (size_t i = 0; i < count; ++i)
    movedTo[source + i] = produced++;
  steps.push_back({.source = source, .count = static_cast<uint32_t>(count)});
}

void ArgumentConversion::produce(uint64_t constant) {
  isIdentity = false;
  ++produced;
  steps.push_back({.constant = constant});
}

bool ArgumentConversion::plan(TypeRef from, TypeRef to, uint32_t source) {
  const bool isAddress = to->is(Kind::Pointer) && from->is(Kind::Int);
  if (from == to || isAddress || isArrayPassableAs(from, to)) {
    copy(source, from->parts.size());
    return true;
  }
  if (to->is(Kind::Optional)) {
    produce(from->is(Kind::None) ? 0 : 1);
    if (!from->is(Kind::None))
      return plan(from, to->element, source);
    for (size_t i = 0; i < to->element->parts.size(); ++i)
      produce(0);
    return true;
  }
  if (from->is(Kind::Literal) && from->element == to) {
    for (const uint64_t part : from->value)
      produce(part);
    return true;
  }
  if (from->is(Kind::Enum) && from->isSigned)
    return plan(from->element, to, source);
  if (from->isNumber() && to->isNumber() && (from->isReal() || !to->isReal())) {
    isIdentity = false;
    produced += to->parts.size();
    steps.push_back({.from = from, .to = to, .source = source});
    return true;
  }
  const bool isAggregate = from->is(Kind::Tuple) || from->is(Kind::Dataclass);
  if (!isAggregate || from->kind != to->kind || from->members.size() != to->members.size())
    return false;
  for (const auto [member, wanted] : llvm::zip(from->members, to->members)) {
    if (!plan(member, wanted, source))
      return false;
    source += member->parts.size();
  }
  return true;
}

void ArgumentConversion::rewrite(Arguments& arguments) const {
  const auto given = arguments.slots;
  Slots& slots = arguments.slots;
  slots.clear();
  for (const Step& step : steps) {
    if (step.to)
      appendNumber(slots, step.to, step.from, &given[step.source]);
    else if (step.count > 0)
      slots.append(&given[step.source], &given[step.source] + step.count);
    else
      slots.push_back(step.constant);
  }
  for (ArrayArgument& array : arguments.arrays)
    array.slot = movedTo[array.slot];
}

} // namespace cujit::launch
