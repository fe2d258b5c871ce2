#include "passes/memory_facts.h"

#include "ir/effects.h"
#include "passes/memory_use.h"

#include <functional>

namespace cujit::passes {
namespace {

/// Whose writes a thread expects to see while it runs.
enum class Listening : uint8_t { ToNone, ToOwnLaunch, ToAnyone };

Listening listeningOf(const ir::Module& module) {
  const std::vector<unsigned> effects = ir::functionEffects(module);
  const std::vector<uint32_t> uses = countUses(module.root());
  const auto ofInst = [&](const Inst& inst) {
    const auto anyoneIf = [](bool listens) {
      return listens ? Listening::ToAnyone : Listening::ToNone;
    };
    switch (inst.op) {
    case Op::Barrier:
    case Op::Warp: return Listening::ToOwnLaunch;
    case Op::Atomic: return uses[inst.id] != 0 ? Listening::ToOwnLaunch : Listening::ToNone;
    case Op::Load: return anyoneIf(inst.detail != nullptr);
    case Op::Call: return anyoneIf((effects[inst.immediate] & (ir::Reads | ir::Writes)) != 0);
    default: return anyoneIf(inst.is(Op::Sleep) || (effectsOf(inst) & ir::Orders) != 0);
    }
  };
  Listening listening = Listening::ToNone;
  forEachInst(module.root(),
              [&](const Inst& inst) { listening = std::max(listening, ofInst(inst)); });
  return listening;
}

} // namespace

MemoryFacts applyMemoryFacts(const ir::Module& module) {
  const MemoryUse memory(module.root());
  const Listening listening = listeningOf(module);
  MemoryFacts facts;
  if (listening == Listening::ToAnyone ||
      llvm::any_of(memory.regions(), std::mem_fn(&Region::isUntraceable)))
    return facts;
  forEachInst(module.root(), [&](Inst& inst) {
    if (!inst.is(Op::Load))
      return;
    const Region& region = memory.regionOf(inst.operands[0]);
    if (!region.isWritten() && !region.hasBuffer) {
      inst.flags |= ir::ReadOnlyMemory;
      ++facts.readOnlyLoads;
    }
  });
  for (const Region& region : memory.regions())
    if (!region.escapes && (!region.isWritten() || listening == Listening::ToNone))
      llvm::append_range(facts.exclusiveSlots, region.slots);
  return facts;
}

} // namespace cujit::passes
