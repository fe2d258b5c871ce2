// Elements, views and attributes of arrays.
#include "builtins/broadcasting.h"
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/iteration.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

bool isSlice(const Value& index) { return index.type->isInternal("slice"); }
bool isEllipsis(const Value& index) { return objectOf(index).ptr() == Py_Ellipsis; }
bool isPosition(const Value& index) {
  return !isSlice(index) && !isEllipsis(index) && !index.isNone();
}

Value makeSlice(Context& context, Arguments arguments) {
  if (arguments.empty() || arguments.size() > 3)
    return {};
  Values bounds = arguments.vec();
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), noneValue());
  bounds.resize(3, noneValue());
  for (Value& bound : bounds) {
    if (bound.isNone())
      continue;
    const Value integer = asInteger(context, bound);
    if (!integer)
      fail("a slice's bounds must be integers or None, not ", bound.type);
    bound = convert(context, integer, types::int64);
    if (integer.type == types::uint64)
      bound.parts = {context.binary(Op::UMin, bound.part(), context.i64(INT64_MAX))};
  }
  return makeInternal("slice", bounds);
}

struct Span {
  Inst* start;
  Inst* stop;
  Inst* step;
  Inst* length;
};

/// As Python's slice.indices().
Span resolveSlice(Context& context, const Value& slice, Inst* extent) {
  const Values bounds = slice.members();
  Inst* step = bounds[2].isNone() ? context.i64(1) : bounds[2].part();
  context.check(context.ne(step, context.i64(0)), ir::CheckKind::Always, PyExc_ValueError,
                {{"slice step cannot be zero"}});
  if (bounds[0].isNone() && bounds[1].isNone() && step->isConst(1))
    return {context.i64(0), extent, step, extent};
  Inst* isDown = context.isNegative(step);
  Inst* lowest = context.resize(isDown, Scalar::I64, true);
  Inst* highest = context.add(extent, lowest);
  const auto resolve = [&](const Value& bound, Inst* ifDown, Inst* ifUp) {
    if (bound.isNone())
      return context.select(isDown, ifDown, ifUp);
    Inst* fromEnd = context.binary(Op::SMax, context.add(bound.part(), extent), lowest);
    Inst* fromStart = context.binary(Op::SMin, bound.part(), highest);
    return context.select(context.isNegative(bound.part()), fromEnd, fromStart);
  };
  Inst* start = resolve(bounds[0], highest, lowest);
  Inst* stop = resolve(bounds[1], lowest, highest);
  return {start, stop, step, rangeLength(context, start, stop, step)};
}

/// One index for each axis, and None for each new one.
Values spreadIndices(Context& context, TypeRef array, const Value& index) {
  const Values given = index.is(Kind::Tuple) ? index.members() : Values{index};
  const auto used = static_cast<size_t>(
      llvm::count_if(given, [](const Value& item) { return isSlice(item) || isPosition(item); }));
  if (used > array->ndim)
    fail("too many indices: ", array, " takes at most ", array->ndim, ", not ", used);
  if (llvm::count_if(given, isEllipsis) > 1)
    fail("an index can have only one ellipsis");
  const auto ellipsis = llvm::find_if(given, isEllipsis);
  Values spread(given.begin(), ellipsis);
  spread.insert(spread.end(), array->ndim - used, makeSlice(context, noneValue()));
  if (ellipsis != given.end())
    spread.insert(spread.end(), ellipsis + 1, given.end());
  return spread;
}

/// From the outermost axis inward: single positions, one unit-step slice, and then whole axes.
bool staysContiguous(Layout layout, Values indices) {
  if (layout == Layout::F)
    std::ranges::reverse(indices);
  bool isInsideSlice = false;
  for (const Value& index : indices) {
    if (index.isNone())
      continue;
    if (!isSlice(index)) {
      if (isInsideSlice)
        return false;
      continue;
    }
    const Values bounds = index.members();
    if (!bounds[2].isNone() && !bounds[2].part()->isConst(1))
      return false;
    if (std::exchange(isInsideSlice, true) && !(bounds[0].isNone() && bounds[1].isNone()))
      return false;
  }
  return true;
}

Value viewOf(Context& context, const Value& array, const Value& index) {
  const Values indices = spreadIndices(context, array.type, index);
  ArrayView source(array);
  source.deriveStrides(context);
  ArrayView view = source;
  view.shape.clear();
  view.strides.clear();
  ir::Insts origin;
  for (const Value& item : indices) {
    const size_t axis = origin.size();
    if (item.isNone()) {
      view.shape.push_back(context.i64(1));
      view.strides.push_back(context.i64(0));
    } else if (isSlice(item)) {
      const Span span = resolveSlice(context, item, source.shape[axis]);
      origin.push_back(span.start);
      view.shape.push_back(span.length);
      view.strides.push_back(context.mul(source.strides[axis], span.step));
    } else {
      origin.push_back(checkedPosition(context, item, source.shape[axis], axis));
    }
  }
  view.data = source.address(context, origin);
  Layout layout = array.type->layout;
  if (!staysContiguous(layout, indices))
    layout = Layout::Any;
  return view.value(layout == Layout::F && view.shape.size() <= 1 ? Layout::C : layout);
}

/// Leaves field names, and indices that an overload may know, to others.
bool isBasicIndex(const Value& container, const Value& index) {
  const bool isIndexable = container.is(Kind::Array) || container.is(Kind::Pointer);
  return isIndexable && !constantString(index);
}

bool selectsElement(const Value& container, const Value& index) {
  if (container.is(Kind::Pointer))
    return true;
  const Values indices = index.is(Kind::Tuple) ? index.members() : Values{index};
  return indices.size() == container.type->ndim && llvm::all_of(indices, isPosition);
}

Value getItem(Context& context, Arguments arguments) {
  const Value& container = arguments[0];
  const Value& index = arguments[1];
  if (!isBasicIndex(container, index))
    return {};
  if (selectsElement(container, index))
    return loadFrom(context, elementPlace(context, container, index));
  return viewOf(context, container, index);
}

Value setItem(Context& context, Arguments arguments) {
  const Value& container = arguments[0];
  const Value& index = arguments[1];
  if (!isBasicIndex(container, index))
    return {};
  if (selectsElement(container, index))
    storeTo(context, elementPlace(context, container, index), arguments[2]);
  else
    assignToArray(context, viewOf(context, container, index), arguments[2]);
  return noneValue();
}

Inst* itemSize(Context& context, const Value& array) {
  return context.i64(static_cast<int64_t>(array.type->element->size));
}

Value sliceIndices(Context& context, Arguments arguments) {
  const Value length = asInteger(context, arguments[1]);
  if (!isSlice(arguments[0]) || !length)
    return {};
  const Span span =
      resolveSlice(context, arguments[0], convert(context, length, types::int64).part());
  return indexTuple({span.start, span.stop, span.step});
}

void registerAttributes(Registry& registry) {
  const auto add = [&](const char* name, AttributeHandler handler) {
    registry.attribute(Kind::Array, name, std::move(handler));
  };
  add("shape", [](Context&, const Value& a) { return indexTuple(ArrayView(a).shape); });
  add("strides", [](Context&, const Value& a) { return indexTuple(ArrayView(a).strides); });
  add("ndim", [](Context& c, const Value& a) { return indexValue(c.i64(a.type->ndim)); });
  add("size", [](Context& c, const Value& a) { return indexValue(ArrayView(a).size(c)); });
  add("itemsize", [](Context& c, const Value& a) { return indexValue(itemSize(c, a)); });
  add("nbytes", [](Context& c, const Value& a) {
    return indexValue(c.mul(ArrayView(a).size(c), itemSize(c, a)));
  });
  add("dtype", [](Context& c, const Value& a) { return c.typeValue(a.type->element); });
}

} // namespace

void registerIndexing(Registry& registry) {
  registry.function("builtins.slice", "*", makeSlice);
  registry.function("operator.getitem", "a, b", getItem);
  registry.function("operator.setitem", "a, b, c", setItem);
  registry.function("builtins.len", "obj", [](Context&, Arguments arguments) {
    const Value& array = arguments[0];
    return array.is(Kind::Array) && array.type->ndim > 0 ? indexValue(array.parts[1]) : Value();
  });
  registry.method(Kind::Internal, "indices", "self, length", sliceIndices);
  registerAttributes(registry);
}

} // namespace cujit::builtins
