#include "builtins/casts.h"

#include "builtins/join.h"
#include "builtins/memory.h"
#include "builtins/registry.h"
#include "types/conversion.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

Inst* floatToInteger(Context& context, Inst* value, TypeRef type) {
  if (bitWidth(value->type) < 32)
    value = context.emit(Op::FCast, Scalar::F32, {value});
  const Scalar wide = type->bits == 64 ? Scalar::I64 : Scalar::I32;
  Inst* integer = context.emit(type->isSigned ? Op::FToSI : Op::FToUI, wide, {value});
  return context.resize(integer, type->scalar(), type->isSigned);
}

Inst* convertReal(Context& context, const Value& value, TypeRef type) {
  const Scalar scalar = type->scalar();
  if (value.type->isFloating())
    return type->isFloating() ? context.emit(Op::FCast, scalar, {value.part()})
                              : floatToInteger(context, value.part(), type);
  if (!type->isFloating())
    return context.resize(value.part(), scalar, value.type->isSigned);
  if (value.is(Kind::Bool))
    return context.select(value.part(), context.real(scalar, 1), context.zero(scalar));
  return context.emit(value.type->isSigned ? Op::SIToF : Op::UIToF, scalar, {value.part()});
}

Value convertNumber(Context& context, const Value& value, TypeRef type) {
  if (type == types::boolean)
    return boolValue(truth(context, value));
  if (!type->is(Kind::Complex))
    return value.type->isReal() ? Value(type, convertReal(context, value, type)) : Value();
  Value result = zeroOf(context, type);
  TypeRef partType = value.is(Kind::Complex) ? value.type->element : value.type;
  for (const auto [position, part] : llvm::enumerate(value.parts))
    result.parts[position] = convertReal(context, {partType, part}, type->element);
  return result;
}

Value convertMembers(Context& context, const Value& value, TypeRef type) {
  if (value.type->members.size() != type->members.size() || value.type->tag != type->tag)
    return {};
  if (!type->is(Kind::Tuple) && value.type->object != type->object)
    return {};
  Values members = value.members();
  for (const auto [member, memberType] : llvm::zip(members, type->members))
    member = convert(context, member, memberType);
  return {type, partsOf(members)};
}

Value convertToOptional(Context& context, const Value& value, TypeRef type) {
  if (value.isNone())
    return zeroOf(context, type);
  const bool wasOptional = value.is(Kind::Optional);
  const Value payload =
      wasOptional ? Value(value.type->element, llvm::ArrayRef(value.parts).drop_front()) : value;
  Value result(type, wasOptional ? value.part() : context.boolean(true));
  llvm::append_range(result.parts, convert(context, payload, type->element).parts);
  return result;
}

/// Equal strings share one buffer, so they compare by address.
Inst* addressOfText(Context& context, const std::string& text) {
  std::string bytes = text + '\0';
  for (const auto [position, buffer] : llvm::enumerate(context.module().buffers))
    if (buffer.contents && *buffer.contents == bytes)
      return context.emit(Op::Address, Scalar::Ptr, {}, position);
  return context.constantBytes(std::move(bytes));
}

Value tryConvert(Context& context, const Value& value, TypeRef type) {
  if (value.type->isNumber() && type->isNumber())
    return convertNumber(context, value, type);
  if (type->is(Kind::Optional))
    return convertToOptional(context, value, type);
  if (value.is(Kind::Array) && conversionBetween(value.type, type) != Conversion::Impossible)
    return {type, value.parts};
  if (const Value inner = unwrap(context, value); inner.type != value.type)
    return convert(context, inner, type);
  if (value.is(Kind::MixedInt) && type->isNumber()) {
    const Value asSigned = convert(context, {types::int64, value.part()}, type);
    if (type->isIntegral())
      return asSigned;
    const Value asUnsigned = convert(context, {types::uint64, value.part()}, type);
    return selectValue(context, value.parts[1], asUnsigned, asSigned);
  }
  if (type == types::mixedInt && value.type->isIntegral())
    return {type,
            {convertReal(context, value, types::int64), context.boolean(value.type->isUnsigned())}};
  if (const auto text = constantString(value); text && type == types::string)
    return {type, addressOfText(context, *text)};
  const bool isAggregate =
      type->is(Kind::Tuple) || type->is(Kind::Dataclass) || type->is(Kind::Internal);
  if (isAggregate && value.is(type->kind))
    return convertMembers(context, value, type);
  return Registry::get().call(context, "cujit.convert", {value, zeroOf(context, type)});
}

bool fitsIn(int64_t value, TypeRef type) {
  if (type->isSigned)
    return llvm::isIntN(type->bits, value);
  return value >= 0 && llvm::isUIntN(type->bits, static_cast<uint64_t>(value));
}

py::object constantNumber(const Value& value) {
  if (value.is(Kind::Bool))
    return py::bool_(value.part()->immediate != 0);
  if (value.type->isUnsigned())
    return py::int_(value.part()->immediate);
  if (value.is(Kind::Int))
    return py::int_(value.part()->signedValue());
  if (value.type->isFloating())
    return py::float_(value.part()->floatValue());
  return py::reinterpret_steal<py::object>(
      PyComplex_FromDoubles(value.parts[0]->floatValue(), value.parts[1]->floatValue()));
}

} // namespace

Value convert(Context& context, const Value& value, TypeRef type) {
  if (value.type == type)
    return value;
  if (Value result = tryConvert(context, value, type))
    return result;
  fail("cannot convert ", value.type, " to ", type);
}

Values adaptWeakLiterals(Context& context, Arguments arguments) {
  Values adapted = arguments.vec();
  TypeRef other = nullptr;
  for (const Value& argument : arguments)
    if (argument.type->isNumber() && !context.has(argument, Weak))
      other = other ? unify(other, argument.type) : argument.type;
  for (Value& argument : adapted) {
    if (!other || !context.has(argument, Weak))
      continue;
    const std::optional<int64_t> integer = constantInteger(argument);
    const bool fits = integer && other->is(Kind::Int) && fitsIn(*integer, other);
    argument = convert(context, argument, fits ? other : adaptedLiteralType(argument.type, other));
  }
  return adapted;
}

Values convertToBest(Context& context, Arguments arguments,
                     llvm::ArrayRef<std::vector<TypeRef>> signatures) {
  Values converted = adaptWeakLiterals(context, arguments);
  const std::optional<size_t> best = bestSignature(typesOf(converted), signatures);
  if (!best)
    return {};
  for (const auto [value, type] : llvm::zip(converted, signatures[*best]))
    value = convert(context, value, type);
  return converted;
}

Value unwrap(Context& context, const Value& value) {
  if (value.is(Kind::Enum) && value.type->isSigned)
    return {value.type->element, value.parts};
  if (value.is(Kind::Array) && value.type->ndim == 0)
    return loadFrom(context, elementPlace(context, value, makeTuple({})));
  if (!value.is(Kind::Optional))
    return value;
  context.check(value.part(), ir::CheckKind::Always, PyExc_TypeError,
                {{concat("expected ", value.type->element, ", got None")}});
  return {value.type->element, llvm::ArrayRef(value.parts).drop_front()};
}

Value asInteger(Context& context, const Value& value) {
  if (value.is(Kind::Int))
    return value;
  if (value.is(Kind::Bool) || value.is(Kind::MixedInt) || context.has(value, Whole))
    return convert(context, value, types::int64);
  const Value inner = unwrap(context, value);
  return inner.type != value.type ? asInteger(context, inner) : Value();
}

Inst* truth(Context& context, const Value& value) {
  const auto isNonzero = [&](Inst* part) {
    return context.binary(isFloat(part->type) ? Op::FNe : Op::Ne, part, context.zero(part->type));
  };
  if (!value.parts.empty() && value.type->object)
    if (const Value custom = Registry::get().call(context, "cujit.truth", value))
      return truth(context, custom);
  switch (value.type->kind) {
  case Kind::Bool: return value.part();
  case Kind::Int:
  case Kind::MixedInt:
  case Kind::Float:
  case Kind::BFloat:
  case Kind::Timedelta:
  case Kind::Pointer: return isNonzero(value.part());
  case Kind::Complex: return context.bitOr(isNonzero(value.parts[0]), isNonzero(value.parts[1]));
  case Kind::None: return context.boolean(false);
  case Kind::Tuple: return context.boolean(!value.type->members.empty());
  case Kind::Dataclass: return context.boolean(true);
  case Kind::Enum:
    return value.type->isSigned ? truth(context, unwrap(context, value)) : context.boolean(true);
  case Kind::Optional: {
    const Value payload(value.type->element, llvm::ArrayRef(value.parts).drop_front());
    return context.bitAnd(value.part(), truth(context, payload));
  }
  case Kind::Object:
    return context.boolean(py::bool_(py::reinterpret_borrow<py::object>(objectOf(value))));
  default: fail("a value of type ", value.type, " is neither true nor false");
  }
}

Value zeroOf(Context& context, TypeRef type) {
  Value value(type, llvm::ArrayRef<Inst*>());
  for (const Scalar scalar : type->parts)
    value.parts.push_back(context.zero(scalar));
  return value;
}

Value selectValue(Context& context, Inst* condition, const Value& ifTrue, const Value& ifFalse) {
  Value result = ifTrue;
  for (const auto [part, other] : llvm::zip(result.parts, ifFalse.parts))
    part = context.select(condition, part, other);
  return result;
}

std::optional<int64_t> constantInteger(const Value& value) {
  TypeRef type = value.is(Kind::Enum) && value.type->isSigned ? value.type->element : value.type;
  if (!type->isIntegral() || !value.isConstant())
    return std::nullopt;
  return type->isSigned ? value.part()->signedValue()
                        : static_cast<int64_t>(value.part()->immediate);
}

int64_t requireConstantInteger(Context& context, const Value& value, const std::string& what) {
  const Value integer = asInteger(context, value);
  if (!integer)
    fail("RequireLiteralValue: ", what, " must be a constant integer, not ", value.type);
  if (const std::optional<int64_t> known = constantInteger(integer))
    return *known;
  failNotConstant(what);
}

std::optional<std::string> constantString(const Value& value) {
  const py::handle object = objectOf(value);
  if (!object || !PyUnicode_Check(object.ptr()))
    return std::nullopt;
  return object.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
}

py::object constantObject(const Value& value) {
  if (!value.isConstant())
    return {};
  if (value.isNone())
    return py::none();
  if (value.type->isNumber())
    return constantNumber(value);
  if (!value.is(Kind::Tuple))
    return py::reinterpret_borrow<py::object>(objectOf(value));
  py::list items;
  for (const Value& member : value.members()) {
    const py::object item = constantObject(member);
    if (!item)
      return {};
    items.append(item);
  }
  return py::tuple(items);
}

} // namespace cujit::builtins
