// The bits of a scalar: counting, reversing, reinterpreting and selecting.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "types/conversion.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

/// Gets an integer's type and its bits, zero-extended to 32 or 64.
using Lowering = Value (*)(Context&, TypeRef, Inst*);

Value populationCount(Context& context, TypeRef type, Inst* bits) {
  return {type, context.resize(context.unary(Op::Popcount, bits), type->scalar(), false)};
}

Value leadingZeros(Context& context, TypeRef type, Inst* bits) {
  Inst* padding = context.integer(bits->type, bitWidth(bits->type) - type->bits);
  Inst* count = context.sub(context.unary(Op::LeadingZeros, bits), padding);
  return {type, context.resize(count, type->scalar(), false)};
}

/// As in Numba, an int64 counts as 32 bits: programs write `brev(cuda.grid(1)) >> (32 - n)`.
Value reversed(Context& context, TypeRef type, Inst* bits) {
  TypeRef word = type == types::uint64 ? type : types::uint32;
  Inst* own = context.resize(bits, type->scalar(), false);
  return {word, context.unary(Op::BitReverse, context.resize(own, word->scalar(), type->isSigned))};
}

Value firstSet(Context& context, TypeRef /*type*/, Inst* bits) {
  Inst* lowest = context.bitAnd(bits, context.sub(context.zero(bits->type), bits));
  Inst* position = context.sub(context.integer(bits->type, bitWidth(bits->type)),
                               context.unary(Op::LeadingZeros, lowest));
  return {types::uint32, context.resize(position, Scalar::I32, false)};
}

Value select(Context& context, Arguments arguments) {
  const Values sides = adaptWeakLiterals(context, arguments.drop_front());
  TypeRef type = unify(sides[0].type, sides[1].type);
  if (!type)
    fail("selp() cannot choose between ", sides[0].type, " and ", sides[1].type);
  Inst* condition = truth(context, arguments[0]);
  const Value ifTrue = convert(context, sides[0], type);
  return selectValue(context, condition, ifTrue, convert(context, sides[1], type));
}

bool isPlainBits(TypeRef type) {
  return type->is(Kind::Int) || type->isFloating() || type->is(Kind::Datetime) ||
         type->is(Kind::Timedelta);
}

Value reinterpret(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  TypeRef type = context.namedType(arguments[1]);
  if (!type || !isPlainBits(type))
    return {};
  if (type->bits != value.type->bits)
    fail("cannot view ", value.type, " as ", type, ", which has another size");
  return {type, context.bitcast(value.part(), type->scalar())};
}

} // namespace

void registerBits(Registry& registry) {
  for (const auto& [name, lower] :
       std::initializer_list<std::pair<const char*, Lowering>>{{"cuda.popc", populationCount},
                                                               {"cuda.clz", leadingZeros},
                                                               {"cuda.brev", reversed},
                                                               {"cuda.ffs", firstSet}})
    registry.function(name, "x", [lower = lower](Context& context, Arguments arguments) {
      const Value x = asInteger(context, arguments[0]);
      if (!x)
        return Value();
      const Scalar word = integerScalar(std::max(x.type->bits, 32U));
      return lower(context, x.type, context.resize(x.part(), word, false));
    });
  registry.method(Kind::Int, "bit_count", "self", [](Context& context, Arguments x) {
    return context.callBuiltin("cuda.popc", context.callBuiltin("builtins.abs", x));
  });
  registry.method(Kind::Int, "bit_length", "self", [](Context& context, Arguments x) {
    const Value zeros = context.callBuiltin("cuda.clz", context.callBuiltin("builtins.abs", x));
    return context.callBuiltin("operator.sub", {indexValue(context.i64(x[0].type->bits)), zeros});
  });
  registry.function("cuda.selp", "test, a, b", select);
  for (const Kind kind : {Kind::Int, Kind::Float, Kind::BFloat, Kind::Datetime, Kind::Timedelta})
    registry.method(kind, "view", "self, dtype", reinterpret);
}

} // namespace cujit::builtins
