// The shared memory through which the warps of a block combine values of any type.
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

} // namespace

void registerWarpSlots(Registry& registry) {
  registry.function("cujit.warp_slots", "example", warpSlots);
  registry.function("operator.getitem", "a, b", readSlot);
  registry.function("operator.setitem", "a, b, c", writeSlot);
}

} // namespace cujit::builtins
