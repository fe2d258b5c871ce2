#include "builtins/memory.h"

#include "builtins/broadcasting.h"
#include "builtins/casts.h"

#include <llvm/ADT/Sequence.h>

#include <numeric>

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

/// Copies of more words than this become a loop.
constexpr uint64_t longestUnrolledCopy = 16;

/// From the axis whose elements are adjacent to the one whose elements are farthest apart.
llvm::SmallVector<size_t> axesByStride(const ArrayView& view) {
  auto axes = llvm::to_vector(llvm::seq(view.shape.size()));
  if (view.type->layout == Layout::C)
    std::ranges::reverse(axes);
  return axes;
}

void copyBytes(Context& context, Inst* to, Inst* from, uint64_t size, unsigned alignment) {
  const auto width = static_cast<unsigned>(std::gcd(size, std::min(alignment, 8U)));
  const auto copyWord = [&](Inst* position) {
    Inst* word =
        context.load(integerScalar(8 * width), context.offset(from, position, width), width);
    context.store(context.offset(to, position, width), word, width);
  };
  const auto count = static_cast<int64_t>(size / width);
  if (std::cmp_greater(count, longestUnrolledCopy))
    return context.repeat(context.i64(count), copyWord);
  for (int64_t i = 0; i < count; ++i)
    copyWord(context.i64(i));
}

/// A str or bytes constant as it would lie in a NumPy item of this type.
Value charactersOf(Context& context, const Value& value, TypeRef type) {
  const py::handle object = objectOf(value);
  const bool isBytes = type->bits == 8;
  if (!object || !(isBytes ? PyBytes_Check(object.ptr()) : PyUnicode_Check(object.ptr())))
    return value;
  auto bytes =
      (isBytes ? object.cast<py::object>() : object.attr("encode")("utf-32-le", "surrogatepass"))
          .cast<std::string>();
  bytes.resize(type->size);
  return {type, context.constantBytes(std::move(bytes), type->alignment)};
}

void storeCharacters(Context& context, const Place& place, const Value& given) {
  const Value value = charactersOf(context, unwrap(context, given), place.type);
  if (!value.is(Kind::Chars) || value.type->bits != place.type->bits)
    fail("cannot convert ", value.type, " to ", place.type);
  const uint64_t copied = std::min(value.type->size, place.type->size);
  copyBytes(context, place.address, value.part(), copied, 1);
  if (copied == place.type->size)
    return;
  Inst* rest = context.offset(place.address, context.i64(static_cast<int64_t>(copied)));
  context.repeat(context.i64(static_cast<int64_t>(place.type->size - copied)), [&](Inst* i) {
    context.store(context.offset(rest, i), context.zero(Scalar::I8), 1);
  });
}

/// Calls `visit` with each part's position, address and alignment. The parts are of one width.
void forEachPart(Context& context, const Place& place,
                 llvm::function_ref<void(size_t, Inst*, unsigned)> visit) {
  const unsigned width = byteWidth(place.type->scalar());
  for (size_t i = 0; i < place.type->parts.size(); ++i)
    visit(i, context.offset(place.address, context.i64(static_cast<int64_t>(i)), width),
          static_cast<unsigned>(llvm::MinAlign(place.alignment(), i * width)));
}

bool isInConstantBuffer(Context& context, const Inst* address) {
  while (address->is(Op::Offset))
    address = address->operands[0];
  return address->is(Op::Address) &&
         context.module().buffers[address->immediate].space == ir::Space::Constant;
}

Value requireIndex(Context& context, const Value& index) {
  Value integer = index.is(Kind::Bool) ? Value() : asInteger(context, index);
  if (!integer)
    fail(index.type, " is not a valid index: an index must be an integer");
  return integer;
}

} // namespace

ArrayView::ArrayView(const Value& array)
    : type(array.type), data(array.part()), shape(llvm::ArrayRef(array.parts).slice(1, type->ndim)),
      strides(llvm::ArrayRef(array.parts).take_back(type->ndim)) {}

ArrayView::ArrayView(Context& context, TypeRef type, Inst* data, llvm::ArrayRef<Inst*> shape)
    : type(type), data(data), shape(shape), strides(shape.size()) {
  deriveStrides(context);
}

void ArrayView::deriveStrides(Context& context) {
  if (type->layout == Layout::Any)
    return;
  Inst* stride = context.i64(static_cast<int64_t>(type->element->size));
  Inst* previousExtent = context.i64(1);
  for (const size_t axis : axesByStride(*this)) {
    strides[axis] = stride = context.mul(stride, previousExtent);
    previousExtent = shape[axis];
  }
}

Inst* ArrayView::size(Context& context) const {
  Inst* product = context.i64(1);
  for (Inst* extent : shape)
    product = context.mul(product, extent);
  return product;
}

Inst* ArrayView::address(Context& context, llvm::ArrayRef<Inst*> positions) const {
  Inst* sum = context.i64(0);
  if (type->layout == Layout::Any) {
    for (const auto [position, stride] : llvm::zip(positions, strides))
      sum = context.add(sum, context.mul(position, stride));
    return context.offset(data, sum);
  }
  const llvm::SmallVector<size_t> axes = axesByStride(*this);
  for (const size_t axis : llvm::reverse(axes))
    sum = context.add(context.mul(sum, shape[axis]), positions[axis]);
  return context.offset(data, sum, type->element->size);
}

Value ArrayView::value(Layout layout) const {
  const auto ndim = static_cast<unsigned>(shape.size());
  Value array(types::array(type->element, ndim, layout, type->readonly, type->aligned), data);
  llvm::append_range(array.parts, shape);
  llvm::append_range(array.parts, strides);
  return array;
}

Value loadFrom(Context& context, const Place& place) {
  TypeRef type = place.type;
  if (type->is(Kind::Record) || type->is(Kind::Chars))
    return {type, place.address};
  if (type->is(Kind::Nested)) {
    ir::Insts shape;
    for (const int64_t extent : type->shape)
      shape.push_back(context.i64(extent));
    TypeRef array =
        types::array(type->element, type->ndim, Layout::C, place.isReadOnly, place.isAligned);
    return ArrayView(context, array, place.address, shape).value();
  }
  if (type == types::boolean)
    return boolValue(
        context.ne(context.load(Scalar::I8, place.address, 1), context.zero(Scalar::I8)));
  if (type->size == 0)
    fail("memory cannot hold values of type ", type);
  Value value(type, llvm::ArrayRef<Inst*>());
  forEachPart(context, place, [&](size_t position, Inst* address, unsigned alignment) {
    value.parts.push_back(context.load(type->parts[position], address, alignment));
  });
  return value;
}

void requireWritable(const Place& place) {
  if (place.isReadOnly)
    fail("this array is read-only, as NumPy arrays captured from globals and closures always are");
}

void storeTo(Context& context, const Place& place, const Value& value) {
  requireWritable({.isReadOnly = place.isReadOnly || isInConstantBuffer(context, place.address)});
  if (place.type->is(Kind::Chars))
    return storeCharacters(context, place, value);
  if (place.type->is(Kind::Nested)) {
    assignToArray(context, loadFrom(context, place), value);
    return;
  }
  const Value converted = convert(context, value, place.type);
  if (place.type->is(Kind::Record))
    return copyBytes(context, place.address, converted.part(), place.type->size, place.alignment());
  if (place.type == types::boolean)
    return context.store(place.address, context.resize(converted.part(), Scalar::I8, false), 1);
  forEachPart(context, place, [&](size_t position, Inst* address, unsigned alignment) {
    context.store(address, converted.parts[position], alignment);
  });
}

Inst* checkedPosition(Context& context, const Value& index, Inst* extent, size_t axis) {
  const Value integer = requireIndex(context, index);
  const bool isSigned = integer.type->isSigned;
  Inst* given = context.resize(integer.part(), Scalar::I64, isSigned);
  Inst* position = given;
  if (isSigned)
    if (Inst* isNegative = context.isNegative(given); !isNegative->isConst(0))
      position = context.select(isNegative, context.add(given, extent), given);
  const std::vector<std::string> pieces =
      axis == axisOfTuple
          ? std::vector<std::string>{"tuple index out of range: ", " for length ", ""}
          : std::vector<std::string>{
                "index ", concat(" is out of bounds for axis ", axis, " with size "), ""};
  context.check(context.ult(position, extent), ir::CheckKind::Bounds, PyExc_IndexError,
                {pieces, {{types::integer(64, isSigned), given}, indexValue(extent)}});
  return position;
}

Place elementPlace(Context& context, const Value& container, const Value& index) {
  TypeRef type = container.type;
  if (container.is(Kind::Pointer)) {
    Inst* count = convert(context, requireIndex(context, index), types::int64).part();
    return {type->element, context.offset(container.part(), count, type->element->size)};
  }
  if (!container.is(Kind::Array))
    fail("expected an array, not ", type);
  const Values indices = index.is(Kind::Tuple) ? index.members() : Values{index};
  if (indices.size() != type->ndim)
    fail("Expected ", type->ndim, " indices, got ",
         index.is(Kind::Tuple) ? concat(indices.size()) : "a scalar", ", for an element of ", type);
  const ArrayView view(container);
  ir::Insts positions;
  for (const auto [axis, item] : llvm::enumerate(indices))
    positions.push_back(checkedPosition(context, item, view.shape[axis], axis));
  return {type->element, view.address(context, positions), type->aligned, type->readonly};
}

} // namespace cujit::builtins
