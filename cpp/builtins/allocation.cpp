// Shared, local and constant arrays.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Space;

/// What every supported GPU allows a block to declare, and a thread to have.
constexpr uint64_t mostStaticSharedBytes = uint64_t{48} << 10;
constexpr uint64_t mostLocalBytes = uint64_t{512} << 10;
/// The widest access, which shared arrays are aligned for.
constexpr unsigned vectorAlignment = 16;
constexpr int64_t largestAlignment = 1 << 14;

std::vector<int64_t> constantShape(Context& context, const Value& shape) {
  std::vector<int64_t> extents;
  for (const Value& extent : shape.is(Kind::Tuple) ? shape.members() : Values{shape}) {
    extents.push_back(requireConstantInteger(context, extent, "an array's shape"));
    if (extents.back() < 0)
      fail("an array's shape cannot be negative, but has ", extents.back());
  }
  return extents;
}

TypeRef elementType(Context& context, const Value& dtype) {
  TypeRef type = context.namedType(dtype);
  if (!type || type->size == 0 || type->is(Kind::Nested)) {
    const std::optional<std::string> text = constantString(dtype);
    fail("Invalid NumPy dtype specified: ", text ? "'" + *text + "'" : dtype.type->name);
  }
  return type;
}

unsigned requestedAlignment(Context& context, const Value& alignment, unsigned usual) {
  if (alignment.isNone())
    return usual;
  const int64_t bytes = requireConstantInteger(context, alignment, "an array's alignment");
  if (bytes < 8 || bytes > largestAlignment || !std::has_single_bit(static_cast<uint64_t>(bytes)))
    fail("ValueError: Alignment must be a power of 2 from 8 to ", largestAlignment, ", not ",
         bytes);
  return static_cast<unsigned>(bytes);
}

/// Extents of zero are left out, since in shared memory they stand for "what fits".
uint64_t bytesFor(TypeRef element, llvm::ArrayRef<int64_t> extents) {
  uint64_t bytes = element->size;
  for (const int64_t extent : extents)
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, std::max<int64_t>(extent, 1));
  return bytes;
}

void requireWithinLimit(Space space, uint64_t bytes) {
  if (space == Space::Local && bytes > mostLocalBytes)
    fail("a local array can take ", mostLocalBytes, " bytes, but this one needs ", bytes);
  if (space == Space::Shared && bytes > mostStaticSharedBytes)
    fail("a shared array of fixed shape can take ", mostStaticSharedBytes,
         " bytes, but this one needs ", bytes,
         ". For more, give it an extent of 0 and pass the size at launch");
}

Value declareArray(Context& context, Space space, Arguments arguments) {
  const std::vector<int64_t> extents = constantShape(context, arguments[0]);
  TypeRef element = elementType(context, arguments[1]);
  const auto zeros = llvm::count(extents, 0);
  const uint64_t bytes = bytesFor(element, extents);
  if (space == Space::Shared && zeros > 1)
    fail("only one extent of a shared array can be 0");
  if (space == Space::Shared && zeros == 1)
    space = Space::DynamicShared;
  requireWithinLimit(space, bytes);

  const bool allowsVectors =
      space == Space::DynamicShared || (space == Space::Shared && bytes % vectorAlignment == 0);
  const unsigned alignment =
      requestedAlignment(context, arguments[2], allowsVectors ? vectorAlignment : 1);
  Inst* data = context.allocate({.space = space,
                                 .size = space == Space::DynamicShared ? 0 : bytes,
                                 .alignment = std::max(alignment, element->alignment)});
  ir::Insts shape;
  for (const int64_t extent : extents) {
    shape.push_back(context.i64(extent));
    if (extent != 0 || space != Space::DynamicShared)
      continue;
    Inst* available = context.special(ir::SpecialRegister::DynamicSharedBytes);
    shape.back() = context.binary(ir::Op::UDiv, context.resize(available, Scalar::I64, false),
                                  context.i64(static_cast<int64_t>(bytes)));
  }
  TypeRef type = types::array(element, static_cast<unsigned>(extents.size()), Layout::C);
  return ArrayView(context, type, data, shape).value();
}

/// A captured array is constant already.
Value constantArray(Context&, Arguments arguments) {
  const Value& array = arguments[0];
  if (!array.is(Kind::Array))
    return {};
  ArrayView view(array);
  view.type = types::array(array.type->element, 0, array.type->layout, true, array.type->aligned);
  return view.value();
}

} // namespace

void registerAllocation(Registry& registry) {
  for (const auto& [name, space] :
       {std::pair{"cuda.shared.array", Space::Shared}, {"cuda.local.array", Space::Local}})
    registry.function(name, "shape, dtype, alignment?",
                      [space = space](Context& context, Arguments arguments) {
                        return declareArray(context, space, arguments);
                      });
  registry.function("cuda.const.array_like", "ndarray", constantArray);
}

} // namespace cujit::builtins
