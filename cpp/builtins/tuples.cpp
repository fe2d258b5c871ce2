#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/iteration.h"
#include "builtins/memory.h"
#include "types/conversion.h"

namespace cujit::builtins {
namespace {

using ir::Inst;

/// A longer tuple of constants is read from memory when its index is not a constant.
constexpr size_t mostSelectedItems = 8;

Value itemFromTable(Context& context, const Values& items, Inst* position) {
  TypeRef type = items.front().type;
  std::string bytes;
  for (const Inst* part : partsOf(items))
    bytes.append(reinterpret_cast<const char*>(&part->immediate), byteWidth(part->type));
  Inst* table = context.constantBytes(std::move(bytes), type->alignment);
  // The bounds check may be off, and a tuple is never to be read past its end.
  position = context.binary(ir::Op::UMin, position, context.i64(std::ssize(items) - 1));
  return loadFrom(context, {type, context.offset(table, position, type->size)});
}

Value itemAtRunTime(Context& context, const Value& tuple, const Value& index) {
  TypeRef type = tuple.type->members.empty() ? nullptr : tuple.type->members.front();
  for (TypeRef member : tuple.type->members)
    type = type ? unify(type, member) : nullptr;
  if (!type)
    failNotConstant("an index into " + tuple.type->name);
  Values items = tuple.members();
  for (Value& item : items)
    item = convert(context, item, type);
  Inst* position = checkedPosition(context, index, context.i64(std::ssize(items)), axisOfTuple);
  if (items.size() > mostSelectedItems && type->isNumber() && tuple.isConstant())
    return itemFromTable(context, items, position);
  Value result = items.back();
  for (int64_t i = std::ssize(items) - 1; i-- > 0;)
    result = selectValue(context, context.eq(position, context.i64(i)), items[i], result);
  return result;
}

Value sliceOfTuple(const Value& tuple, const Value& slice) {
  const py::object bounds = constantObject(makeTuple(slice.members()));
  if (!bounds)
    failNotConstant("a slice of a tuple");
  const py::object builtins = py::module_::import("builtins");
  const Values items = tuple.members();
  Values taken;
  for (const py::handle i : builtins.attr("range")(items.size())[builtins.attr("slice")(*bounds)])
    taken.push_back(items[i.cast<size_t>()]);
  return makeTuple(taken);
}

Value getItem(Context& context, Arguments arguments) {
  const Value& tuple = arguments[0];
  if (!tuple.is(Kind::Tuple))
    return {};
  if (arguments[1].type->isInternal("slice"))
    return sliceOfTuple(tuple, arguments[1]);
  const Value index = asInteger(context, arguments[1]);
  if (!index)
    return {};
  const std::optional<int64_t> known = constantInteger(index);
  if (!known)
    return itemAtRunTime(context, tuple, index);
  const int64_t count = std::ssize(tuple.type->members);
  if (*known >= count || *known < -count)
    fail("index ", *known, " is out of range for ", tuple.type);
  return tuple.member(*known < 0 ? *known + count : *known);
}

Value concatenate(Context&, Arguments arguments) {
  if (!arguments[0].is(Kind::Tuple) || !arguments[1].is(Kind::Tuple))
    return {};
  Values items = arguments[0].members();
  llvm::append_range(items, arguments[1].members());
  return makeTuple(items);
}

Value repeatTuple(Context& context, Arguments arguments) {
  const bool isFirst = arguments[0].is(Kind::Tuple);
  const Value& tuple = arguments[isFirst ? 0 : 1];
  const Value& times = arguments[isFirst ? 1 : 0];
  if (!tuple.is(Kind::Tuple) || !times.type->isIntegral())
    return {};
  Values items;
  const int64_t count = requireConstantInteger(context, times, "the count that repeats a tuple");
  for (int64_t i = 0; i < count && !tuple.type->members.empty(); ++i) {
    llvm::append_range(items, tuple.members());
    if (items.size() > mostUnrolledItems)
      fail("a repeated tuple may have at most ", mostUnrolledItems, " items");
  }
  return makeTuple(items);
}

} // namespace

void registerTuples(Registry& registry) {
  registry.function("operator.getitem", "a, b", getItem);
  registry.function("operator.add", "a, b", concatenate);
  registry.function("operator.mul", "a, b", repeatTuple);
  registry.function("builtins.len", "obj", [](Context& context, Arguments arguments) {
    const Value& tuple = arguments[0];
    return tuple.is(Kind::Tuple) ? indexValue(context.i64(std::ssize(tuple.type->members)))
                                 : Value();
  });
  registry.function("builtins.tuple", "iterable?", [](Context& context, Arguments arguments) {
    return makeTuple(arguments[0].isNone() ? Values() : itemsOf(context, arguments[0]));
  });
  registry.function("operator.match_sequence", "a", [](Context& context, Arguments arguments) {
    return boolValue(context.boolean(arguments[0].is(Kind::Tuple)));
  });
}

} // namespace cujit::builtins
