// What routines in cujit.library need and kernel code cannot say.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

using ir::Inst;

constexpr unsigned mostWarpsPerBlock = 32;
constexpr unsigned bytesPerPart = 8;

/// Shared memory that holds, for each warp, one value like `example`, even if it is a tuple.
Value warpSlots(Context& context, Arguments arguments) {
  const Value& example = arguments[0];
  Inst* address = context.allocate({.space = ir::Space::Shared,
                                    .size = example.parts.size() * mostWarpsPerBlock * bytesPerPart,
                                    .alignment = bytesPerPart});
  return makeInternal("slots",
                      {{types::pointer(types::uint8), address}, zeroOf(context, example.type)});
}

Inst* slotAddress(Context& context, const Value& slots, const Value& warp, size_t part) {
  Inst* first = context.i64(static_cast<int64_t>(part * mostWarpsPerBlock));
  Inst* position = context.add(first, convert(context, warp, types::int64).part());
  return context.offset(slots.part(), position, bytesPerPart);
}

Value readSlot(Context& context, Arguments arguments) {
  if (!arguments[0].type->isInternal("slots"))
    return {};
  Value value = arguments[0].member(1);
  for (const auto [position, part] : llvm::enumerate(value.parts)) {
    const bool isBool = part->type == Scalar::Bool;
    part = context.load(isBool ? Scalar::I8 : part->type,
                        slotAddress(context, arguments[0], arguments[1], position), bytesPerPart);
    if (isBool)
      part = context.resize(part, Scalar::Bool, false);
  }
  return value;
}

Value writeSlot(Context& context, Arguments arguments) {
  if (!arguments[0].type->isInternal("slots"))
    return {};
  const Value value = convert(context, arguments[2], arguments[0].type->members[1]);
  for (const auto [position, part] : llvm::enumerate(value.parts))
    context.store(slotAddress(context, arguments[0], arguments[1], position),
                  part->type == Scalar::Bool ? context.resize(part, Scalar::I8, false) : part,
                  bytesPerPart);
  return noneValue();
}

bool isTime(TypeRef type) { return type->is(Kind::Datetime) || type->is(Kind::Timedelta); }

/// The second argument only gives the type. As in NumPy, an integer counts the time's own units.
Value convertTime(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  TypeRef type = arguments[1].type;
  if (isTime(type) && value.is(type->kind))
    return context.callLibrary("times.convert", arguments);
  if (isTime(type) && value.is(Kind::Int))
    return {type, convert(context, value, types::int64).part()};
  if (isTime(value.type) && type->is(Kind::Int))
    return convert(context, indexValue(value.part()), type);
  return {};
}

} // namespace

void registerPrimitives(Registry& registry) {
  registry.function("cujit.warp_slots", "example", warpSlots);
  registry.function("operator.getitem", "a, b", readSlot);
  registry.function("operator.setitem", "a, b, c", writeSlot);
  registry.function("cujit.convert", "value, example", convertTime);
}

} // namespace cujit::builtins
