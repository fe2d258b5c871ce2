// An array's elements as one sequence in C order: `flat`, `ndindex`, `ndenumerate`, `nditer`.
#include "builtins/broadcasting.h"
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

bool walksArray(const Value& value) {
  return value.type->isInternal("flat") || value.type->isInternal("ndenumerate") ||
         value.type->isInternal("nditer");
}

bool isFlatSequence(const Value& value) {
  return walksArray(value) || value.type->isInternal("ndindex");
}

ir::Insts shapeOf(const Value& sequence) {
  return walksArray(sequence) ? ArrayView(sequence.member(0)).shape : sequence.parts;
}

Inst* lengthOf(Context& context, const Value& sequence) {
  Inst* product = context.i64(1);
  for (Inst* extent : shapeOf(sequence))
    product = context.mul(product, extent);
  return product;
}

ir::Insts unravel(Context& context, Inst* position, ir::Insts shape) {
  for (size_t axis = shape.size(); axis-- > 1;) {
    Inst* extent = context.binary(Op::UMax, shape[axis], context.i64(1));
    shape[axis] = context.binary(Op::URem, position, extent);
    position = context.binary(Op::UDiv, position, extent);
  }
  if (!shape.empty())
    shape[0] = position;
  return shape;
}

Place placeAt(Context& context, const Value& array, Inst* position) {
  const ArrayView view(array);
  TypeRef type = array.type;
  Inst* address = type->layout == Layout::C
                      ? context.offset(view.data, position, type->element->size)
                      : view.address(context, unravel(context, position, view.shape));
  return {type->element, address, type->aligned, type->readonly};
}

Value getItem(Context& context, Arguments arguments) {
  const Value& sequence = arguments[0];
  if (!isFlatSequence(sequence))
    return {};
  Inst* position = checkedPosition(context, arguments[1], lengthOf(context, sequence), 0);
  const auto index = [&] { return indexTuple(unravel(context, position, shapeOf(sequence))); };
  if (!walksArray(sequence))
    return index();
  const Place place = placeAt(context, sequence.member(0), position);
  if (sequence.type->isInternal("nditer"))
    return {types::array(place.type, 0, Layout::C, place.isReadOnly, place.isAligned),
            place.address};
  const Value element = loadFrom(context, place);
  return sequence.type->isInternal("flat") ? element : makeTuple({index(), element});
}

Value setItem(Context& context, Arguments arguments) {
  const Value& sequence = arguments[0];
  if (!sequence.type->isInternal("flat"))
    return {};
  Inst* position = checkedPosition(context, arguments[1], lengthOf(context, sequence), 0);
  storeTo(context, placeAt(context, sequence.member(0), position), arguments[2]);
  return noneValue();
}

Value allIndices(Context& context, Arguments arguments) {
  const bool isPacked = arguments.size() == 1;
  ir::Insts shape = extentsOf(context, isPacked ? arguments[0] : makeTuple(arguments));
  for (Inst*& extent : shape)
    extent = context.binary(Op::SMax, extent, context.i64(0));
  return makeInternal("ndindex", indexTuple(shape));
}

/// Yields each element as an array of no dimensions.
Value inMemoryOrder(Context& context, Arguments arguments) {
  const Value& array = arguments[0];
  if (!array.is(Kind::Array))
    return {};
  return makeInternal("nditer",
                      array.type->layout == Layout::F ? context.attribute(array, "T") : array);
}

Value item(Context& context, Arguments arguments) {
  const Value flat = makeInternal("flat", arguments[0]);
  if (!arguments[1].isNone())
    return getItem(context, {flat, arguments[1]});
  context.check(context.eq(lengthOf(context, flat), context.i64(1)), ir::CheckKind::Always,
                PyExc_ValueError, {{"item() needs an array of size 1"}});
  return loadFrom(context, placeAt(context, arguments[0], context.i64(0)));
}

} // namespace

void registerFlat(Registry& registry) {
  registry.attribute(Kind::Array, "flat",
                     [](Context&, const Value& a) { return makeInternal("flat", a); });
  registry.function("numpy.ndenumerate", "arr", [](Context&, Arguments arguments) {
    return arguments[0].is(Kind::Array) ? makeInternal("ndenumerate", arguments) : Value();
  });
  registry.function("numpy.nditer", "op", inMemoryOrder);
  registry.function("numpy.ndindex", "*", allIndices);
  registry.function("operator.getitem", "a, b", getItem);
  registry.function("operator.setitem", "a, b, c", setItem);
  registry.function("builtins.len", "obj", [](Context& context, Arguments arguments) {
    return isFlatSequence(arguments[0]) ? indexValue(lengthOf(context, arguments[0])) : Value();
  });
  registry.method(Kind::Array, "item", "self, index?", item);
  for (const Kind kind : {Kind::Bool, Kind::Int, Kind::Float, Kind::Complex})
    registry.method(kind, "item", "self",
                    [](Context&, Arguments arguments) { return arguments[0]; });
}

} // namespace cujit::builtins
