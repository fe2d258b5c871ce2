#include "builtins/broadcasting.h"

#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using Visitor = llvm::function_ref<void(llvm::ArrayRef<Inst*>)>;

void forEachIndex(Context& context, llvm::ArrayRef<Inst*> shape, ir::Insts index, Visitor visit) {
  if (index.size() == shape.size())
    return visit(index);
  context.repeat(shape[index.size()], [&](Inst* position) {
    index.push_back(position);
    forEachIndex(context, shape, index, visit);
  });
}

Place placeIn(Context& context, const ArrayView& view, llvm::ArrayRef<Inst*> index) {
  return {view.type->element, view.address(context, index), view.type->aligned,
          view.type->readonly};
}

void requireExtent(Context& context, Inst* given, Inst* wanted) {
  context.check(context.bitOr(context.eq(given, wanted), context.eq(given, context.i64(1))),
                ir::CheckKind::Always, PyExc_ValueError,
                {{"could not broadcast an axis of size ", " to size ", ""},
                 {indexValue(given), indexValue(wanted)}});
}

ArrayView broadcast(Context& context, const Value& array, llvm::ArrayRef<Inst*> shape) {
  ArrayView view(array);
  view.deriveStrides(context);
  while (view.shape.size() > shape.size()) {
    requireExtent(context, view.shape.front(), context.i64(1));
    view.shape.erase(view.shape.begin());
    view.strides.erase(view.strides.begin());
  }
  const size_t missing = shape.size() - view.shape.size();
  view.strides.insert(view.strides.begin(), missing, context.i64(0));
  for (const auto [axis, extent] : llvm::enumerate(view.shape)) {
    Inst*& stride = view.strides[missing + axis];
    requireExtent(context, extent, shape[missing + axis]);
    stride = context.select(context.eq(extent, shape[missing + axis]), stride, context.i64(0));
  }
  view.shape.assign(shape.begin(), shape.end());
  view.type =
      types::array(array.type->element, shape.size(), Layout::Any, true, array.type->aligned);
  return view;
}

Inst* distance(Context& context, Inst* to, Inst* from) {
  return context.emit(Op::Distance, Scalar::I64, {to, from});
}

/// The first byte of a nonempty array's elements and one past the last, if its data is at `start`.
std::pair<Inst*, Inst*> bytesSpanned(Context& context, const ArrayView& view, Inst* start) {
  Inst* low = start;
  Inst* high = context.add(low, context.i64(static_cast<int64_t>(view.type->element->size)));
  for (const auto [extent, stride] : llvm::zip(view.shape, view.strides)) {
    Inst* reach = context.mul(context.sub(extent, context.i64(1)), stride);
    low = context.add(low, context.binary(Op::SMin, reach, context.i64(0)));
    high = context.add(high, context.binary(Op::SMax, reach, context.i64(0)));
  }
  return {low, high};
}

/// Whether writing `target` may change another element of `source`, which has the same shape.
Inst* mayClobber(Context& context, ArrayView target, const ArrayView& source) {
  if (target.shape.empty())
    return context.boolean(false);
  target.deriveStrides(context);
  Inst* shift = distance(context, source.data, target.data);
  Inst* differ = context.ne(shift, context.i64(0));
  for (const auto [own, other] : llvm::zip(target.strides, source.strides))
    differ = context.bitOr(differ, context.ne(own, other));
  const auto [targetLow, targetHigh] = bytesSpanned(context, target, context.i64(0));
  const auto [sourceLow, sourceHigh] = bytesSpanned(context, source, shift);
  differ = context.bitAnd(differ, context.slt(targetLow, sourceHigh));
  differ = context.bitAnd(differ, context.slt(sourceLow, targetHigh));
  return context.bitAnd(differ,
                        context.emit(Op::MayAlias, Scalar::Bool, {target.data, source.data}));
}

void copyElements(Context& context, const ArrayView& target, const ArrayView& source) {
  forEachIndex(context, target.shape, {}, [&](llvm::ArrayRef<Inst*> index) {
    const Value element = loadFrom(context, placeIn(context, source, index));
    storeTo(context, placeIn(context, target, index), element);
  });
}

/// First moves one copy of what is broadcast, and then repeats it from its new place.
void moveElements(Context& context, const ArrayView& target, ArrayView source) {
  ArrayView first = target;
  first.deriveStrides(context);
  ArrayView repeated = broadcast(context, target.value(), target.shape);
  for (size_t axis = 0; axis < target.shape.size(); ++axis) {
    Inst* isRepeated = context.eq(source.strides[axis], context.i64(0));
    Inst* single = context.binary(Op::SMin, target.shape[axis], context.i64(1));
    source.shape[axis] = first.shape[axis] = context.select(isRepeated, single, target.shape[axis]);
    repeated.strides[axis] = context.select(isRepeated, context.i64(0), repeated.strides[axis]);
  }
  context.callLibrary("overlap.move", {first.value(Layout::Any), source.value()});
  copyElements(context, target, repeated);
}

void assignArray(Context& context, ArrayView target, const Value& array) {
  // A constant extent lets the loop unroll, and so keeps a local array in registers.
  const ArrayView given(array);
  for (const auto [wanted, extent] :
       llvm::zip(llvm::reverse(target.shape), llvm::reverse(given.shape))) {
    if (extent->isConst() && !extent->isConst(1)) {
      requireExtent(context, extent, wanted);
      wanted = extent;
    }
  }
  const ArrayView source = broadcast(context, array, target.shape);
  context.choose(
      mayClobber(context, target, source),
      [&] {
        moveElements(context, target, source);
        return noneValue();
      },
      [&] {
        copyElements(context, target, source);
        return noneValue();
      });
}

size_t depthOf(TypeRef type) {
  size_t depth = 0;
  for (; type->is(Kind::Tuple); type = type->members.empty() ? types::none : type->members[0])
    ++depth;
  return depth;
}

/// Fills the trailing axes, from where `index` ends.
void assignItems(Context& context, const ArrayView& target, const ir::Insts& index,
                 const Value& value) {
  if (index.size() == target.shape.size())
    return storeTo(context, placeIn(context, target, index), value);
  if (!value.is(Kind::Tuple))
    fail("the tuples assigned to an array must be nested equally deep");
  const auto assignAt = [&](Inst* position, const Value& item) {
    ir::Insts inner = index;
    inner.push_back(position);
    assignItems(context, target, inner, item);
  };
  const Values items = value.members();
  Inst* extent = target.shape[index.size()];
  requireExtent(context, context.i64(std::ssize(items)), extent);
  if (items.size() == 1)
    return context.repeat(extent, [&](Inst* position) { assignAt(position, items[0]); });
  for (const auto [position, item] : llvm::enumerate(items))
    assignAt(context.i64(static_cast<int64_t>(position)), item);
}

Value broadcastTo(Context& context, Arguments arguments) {
  if (!arguments[0].is(Kind::Array))
    return {};
  return broadcast(context, arguments[0], extentsOf(context, arguments[1])).value();
}

} // namespace

ir::Insts extentsOf(Context& context, const Value& shape) {
  ir::Insts extents;
  for (const Value& extent : shape.is(Kind::Tuple) ? shape.members() : Values{shape}) {
    const Value integer = asInteger(context, extent);
    if (!integer)
      fail("a shape is made of integers, not ", extent.type);
    extents.push_back(convert(context, integer, types::int64).part());
  }
  return extents;
}

void assignToArray(Context& context, const Value& target, const Value& value) {
  const ArrayView view(target);
  const Value given = unwrap(context, value);
  if (given.is(Kind::Array))
    return assignArray(context, view, given);
  const size_t depth = depthOf(given.type);
  if (depth > view.shape.size())
    fail("cannot assign ", given.type, " to ", target.type);
  forEachIndex(
      context, llvm::ArrayRef(view.shape).drop_back(depth), {},
      [&](llvm::ArrayRef<Inst*> index) { assignItems(context, view, ir::Insts(index), given); });
}

void registerBroadcasting(Registry& registry) {
  registry.function("numpy.broadcast_to", "array, shape", broadcastTo);
  registry.method(Kind::Array, "fill", "self, value", [](Context& context, Arguments arguments) {
    assignToArray(context, arguments[0], arguments[1]);
    return noneValue();
  });
  registry.function("cujit.distance", "to, from", [](Context& context, Arguments arrays) {
    return indexValue(distance(context, arrays[0].part(), arrays[1].part()));
  });
  registry.function(
      "cujit.may_clobber", "target, source", [](Context& context, Arguments arguments) {
        return boolValue(mayClobber(context, ArrayView(arguments[0]), ArrayView(arguments[1])));
      });
}

} // namespace cujit::builtins
