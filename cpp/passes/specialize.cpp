#include "passes/specialize.h"

#include "passes/rewrite.h"

namespace cujit::passes {
namespace {

std::optional<uint64_t> slotRead(const Inst& inst, SlotLayout layout) {
  using enum ir::SpecialRegister;
  if (inst.is(Op::Hidden))
    return inst.immediate;
  const auto which = inst.mode<ir::SpecialRegister>();
  if (!inst.is(Op::Special) || which < BlockDimX || which > GridDimZ)
    return std::nullopt;
  const auto axis = static_cast<unsigned>(inst.immediate % 3);
  return which < GridDimX ? layout.block(axis) : layout.grid(axis);
}

} // namespace

unsigned specialize(Function& function, const Facts& facts) {
  return replaceInsts(function, [&](Builder&, const Inst& inst) -> Inst* {
    const std::optional<uint64_t> slot = slotRead(inst, facts.layout);
    const std::optional<uint64_t> value = slot ? facts.value(*slot) : std::nullopt;
    return value ? function.constant(inst.type, *value) : nullptr;
  });
}

ShapeLimits limitsOf(const Facts& facts) {
  ShapeLimits limits;
  const auto tighten = [&](uint32_t& limit, uint32_t slot) {
    limit = static_cast<uint32_t>(std::min<uint64_t>(limit, facts[slot].maximum()));
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    tighten(limits.grid[axis], facts.layout.grid(axis));
    tighten(limits.block[axis], facts.layout.block(axis));
  }
  return limits;
}

} // namespace cujit::passes
