// Other ways to see an array's memory: transposed, reshaped, retyped, or behind a pointer.
#include "builtins/broadcasting.h"
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

#include <llvm/ADT/Sequence.h>

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

ArrayView viewWithStrides(Context& context, const Value& array) {
  ArrayView view(array);
  view.deriveStrides(context);
  return view;
}

void setElement(ArrayView& view, TypeRef element) {
  view.type = types::array(element, 0, view.type->layout, view.type->readonly, view.type->aligned);
}

/// Shapes and axes come as one tuple, or as separate arguments.
Values spread(Arguments arguments) {
  return arguments.size() == 1 && arguments[0].is(Kind::Tuple) ? arguments[0].members()
                                                               : arguments.vec();
}

Value permuted(Context& context, const Value& array, llvm::ArrayRef<size_t> axes) {
  const ArrayView source = viewWithStrides(context, array);
  ArrayView view = source;
  for (const auto [to, from] : llvm::enumerate(axes)) {
    view.shape[to] = source.shape[from];
    view.strides[to] = source.strides[from];
  }
  const Layout layout = array.type->layout;
  if (llvm::is_sorted(axes))
    return view.value(layout);
  if (layout == Layout::Any || !llvm::is_sorted(axes, std::greater{}))
    return view.value(Layout::Any);
  return view.value(layout == Layout::C ? Layout::F : Layout::C);
}

size_t constantAxis(Context& context, const Value& array, const Value& axis) {
  const int64_t ndim = array.type->ndim;
  const int64_t given = requireConstantInteger(context, axis, "an axis");
  if (given < -ndim || given >= ndim)
    fail("axis ", given, " is out of bounds for ", array.type);
  return given < 0 ? given + ndim : given;
}

Value transpose(Context& context, Arguments arguments) {
  const Value& array = arguments[0];
  if (!array.is(Kind::Array))
    return {};
  const auto all = llvm::to_vector(llvm::seq<size_t>(0, array.type->ndim));
  llvm::SmallVector<size_t> axes;
  if (arguments.size() == 1 || arguments[1].isNone())
    axes.assign(all.rbegin(), all.rend());
  else
    for (const Value& axis : spread(arguments.drop_front()))
      axes.push_back(constantAxis(context, array, axis));
  if (!std::ranges::is_permutation(axes, all))
    fail("transpose() takes each axis of ", array.type, " once");
  return permuted(context, array, axes);
}

Value swapAxes(Context& context, Arguments arguments) {
  const Value& array = arguments[0];
  if (!array.is(Kind::Array))
    return {};
  auto axes = llvm::to_vector(llvm::seq<size_t>(0, array.type->ndim));
  std::swap(axes[constantAxis(context, array, arguments[1])],
            axes[constantAxis(context, array, arguments[2])]);
  return permuted(context, array, axes);
}

/// Works out the one extent that may be negative, and checks that the size stays.
ir::Insts resolveShape(Context& context, ir::Insts shape, Inst* size) {
  Inst* known = context.i64(1);
  Inst* unknowns = context.i64(0);
  for (Inst* extent : shape) {
    known = context.mul(known, context.select(context.isNegative(extent), context.i64(1), extent));
    unknowns =
        context.add(unknowns, context.resize(context.isNegative(extent), Scalar::I64, false));
  }
  Inst* rest = context.binary(Op::UDiv, size, context.binary(Op::UMax, known, context.i64(1)));
  Inst* product = context.i64(1);
  for (Inst*& extent : shape) {
    extent = context.select(context.isNegative(extent), rest, extent);
    product = context.mul(product, extent);
  }
  Inst* isAmbiguous = context.slt(context.i64(1), unknowns);
  context.check(context.bitAnd(context.eq(product, size), context.bitNot(isAmbiguous)),
                ir::CheckKind::Always, PyExc_ValueError,
                {{"cannot reshape an array of size ", " into this shape"}, {indexValue(size)}});
  return shape;
}

/// The distance between successive elements in C order, which has to be the same throughout.
Inst* uniformStride(Context& context, const ArrayView& view) {
  Inst* unit = context.i64(0);
  for (const auto [extent, stride] : llvm::zip(view.shape, view.strides))
    unit = context.select(context.slt(context.i64(1), extent), stride, unit);
  Inst* expected = unit;
  Inst* isUniform = context.boolean(true);
  for (size_t axis = view.shape.size(); axis-- > 0;) {
    Inst* isShort = context.slt(view.shape[axis], context.i64(2));
    isUniform =
        context.bitAnd(isUniform, context.bitOr(isShort, context.eq(view.strides[axis], expected)));
    expected = context.mul(expected, view.shape[axis]);
  }
  context.check(context.bitOr(isUniform, context.eq(view.size(context), context.i64(0))),
                ir::CheckKind::Always, PyExc_ValueError,
                {{"reshaping this array needs a copy, which a kernel cannot allocate"}});
  return unit;
}

Value reshape(Context& context, Arguments arguments) {
  const Value& array = arguments[0];
  if (!array.is(Kind::Array) || arguments.size() < 2)
    return {};
  const ArrayView source = viewWithStrides(context, array);
  ArrayView view = source;
  view.shape = resolveShape(context, extentsOf(context, makeTuple(spread(arguments.drop_front()))),
                            source.size(context));
  view.strides.resize(view.shape.size());
  const bool isDense = array.type->layout == Layout::C;
  Inst* stride = isDense ? context.i64(static_cast<int64_t>(array.type->element->size))
                         : uniformStride(context, source);
  for (size_t axis = view.shape.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    stride = context.mul(stride, view.shape[axis]);
  }
  return view.value(isDense ? Layout::C : Layout::Any);
}

Value ravel(Context& context, Arguments arguments) {
  return reshape(context, {arguments[0], indexValue(context.i64(-1))});
}

/// A change of size is taken up by the axis whose elements are adjacent.
Value retype(Context& context, Arguments arguments) {
  const Value& array = arguments[0];
  TypeRef element = context.namedType(arguments[1]);
  if (!element || element->size == 0 || element->is(Kind::Nested))
    return {};
  ArrayView view = viewWithStrides(context, array);
  setElement(view, element);
  if (element->size == array.type->element->size)
    return view.value();
  if (view.shape.empty())
    fail("cannot view ", array.type, " as ", element, ", which has another size");
  const size_t axis = array.type->layout == Layout::F ? 0 : view.shape.size() - 1;
  Inst* oldSize = context.i64(static_cast<int64_t>(array.type->element->size));
  Inst* newSize = context.i64(static_cast<int64_t>(element->size));
  Inst* bytes = context.mul(view.shape[axis], oldSize);
  Inst* isDense = context.bitOr(context.eq(view.strides[axis], oldSize),
                                context.slt(view.shape[axis], context.i64(2)));
  Inst* divides = context.eq(context.binary(Op::URem, bytes, newSize), context.i64(0));
  context.check(context.bitAnd(isDense, divides), ir::CheckKind::Always, PyExc_ValueError,
                {{concat("a view as ", element, " needs a contiguous axis of a multiple of ",
                         element->size, " bytes")}});
  view.shape[axis] = context.binary(Op::UDiv, bytes, newSize);
  view.strides[axis] = newSize;
  return view.value();
}

Value component(Context& context, const Value& array, int64_t position) {
  TypeRef element = array.type->element;
  if (!element->is(Kind::Complex))
    return element->isReal() && position == 0 ? array : Value();
  ArrayView view = viewWithStrides(context, array);
  setElement(view, element->element);
  view.data = context.offset(view.data, context.i64(position), element->element->size);
  return view.value(Layout::Any);
}

Value fromPointer(Context& context, Layout layout, Arguments arguments) {
  const Value& pointer = arguments[0];
  if (!pointer.is(Kind::Pointer))
    return {};
  TypeRef element = arguments[2].isNone() ? pointer.type->element : context.namedType(arguments[2]);
  if (!element || element->size == 0)
    fail("an array behind ", pointer.type, " needs a dtype");
  const ir::Insts shape = extentsOf(context, arguments[1]);
  TypeRef type = types::array(element, shape.size(), shape.size() > 1 ? layout : Layout::C);
  return ArrayView(context, type, pointer.part(), shape).value();
}

} // namespace

void registerViews(Registry& registry) {
  const auto addBoth = [&](const std::string& name, llvm::StringRef parameters,
                           const Handler& handler) {
    registry.method(Kind::Array, name, parameters, handler);
    registry.function("numpy." + name, parameters, handler);
  };
  addBoth("transpose", "a, axes?, *", transpose);
  addBoth("swapaxes", "a, axis1, axis2", swapAxes);
  addBoth("reshape", "a, shape, *", reshape);
  addBoth("ravel", "a", ravel);
  registry.method(Kind::Array, "view", "self, dtype", retype);

  registry.attribute(Kind::Array, "T", [](Context& c, const Value& a) { return transpose(c, a); });
  registry.attribute(Kind::Array, "real",
                     [](Context& c, const Value& a) { return component(c, a, 0); });
  registry.attribute(Kind::Array, "imag",
                     [](Context& c, const Value& a) { return component(c, a, 1); });
  registry.attribute(Kind::Array, "ctypes",
                     [](Context&, const Value& a) { return makeInternal("ctypes", a); });
  registry.attribute(Kind::Internal, "data", [](Context& context, const Value& object) {
    if (!object.type->isInternal("ctypes"))
      return Value();
    return Value(types::uint64, context.bitcast(object.part(), Scalar::I64));
  });

  registry.function("cffi.from_buffer", "array", [](Context&, Arguments arguments) {
    const Value& array = arguments[0];
    if (!array.is(Kind::Array) || array.type->layout == Layout::Any)
      fail("from_buffer() needs a contiguous array, not ", array.type);
    return Value(types::pointer(array.type->element), array.part());
  });

  for (const std::string module : {"cuda.", "numba.np.numpy_support."})
    for (const Layout layout : {Layout::C, Layout::F})
      registry.function(module + (layout == Layout::C ? "carray" : "farray"), "ptr, shape, dtype?",
                        [layout](Context& context, Arguments arguments) {
                          return fromPointer(context, layout, arguments);
                        });
}

} // namespace cujit::builtins
