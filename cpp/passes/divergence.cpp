#include "passes/divergence.h"

namespace cujit::passes {
namespace {

DominatorTree findPostDominators(const Function& function, const ControlFlow& flow) {
  Graph reversed(function.blockCount());
  uint32_t exit = flow.order().back()->id;
  for (const Block* block : flow.order()) {
    exit = block->terminator()->is(Op::Return) ? block->id : exit;
    for (const Block* previous : flow.predecessors(block))
      reversed[block->id].push_back(previous->id);
  }
  return {reversed, exit};
}

} // namespace

Divergence::Divergence(const Function& thread, llvm::ArrayRef<Variation> coordinates)
    : flow(thread), blocksById(thread.blockCount()),
      postDominators(findPostDominators(thread, flow)), variations(thread.instCount()),
      regionBlocks(thread.blockCount()) {
  for (const Block* block : flow.order())
    blocksById[block->id] = block;
  isValid = postDominators.order.size() == flow.order().size() &&
            blocksById[postDominators.order.front()]->terminator()->is(Op::Return);
  for (const auto [parameter, variation] : llvm::zip_equal(thread.parameters, coordinates))
    variations[parameter->id] = variation;
  for (bool hasChanged = true; isValid && std::exchange(hasChanged, false);)
    for (const Block* block : flow.order())
      hasChanged |= isValid && propagate(*block);
}

const DivergentRegion* Divergence::regionAfter(const Block* entry) const {
  const auto found = regions.find(entry);
  return found == regions.end() ? nullptr : &found->second;
}

bool Divergence::propagate(const Block& block) {
  bool hasChanged = false;
  for (const Inst* inst : block.insts) {
    Variation variation = variations[inst->id];
    if (isInRegion(&block) || (effectsOf(*inst) & ir::Writes) != 0)
      variation = alongBoth;
    for (const Inst* operand : inst->operands)
      variation |= of(operand);
    hasChanged |= std::exchange(variations[inst->id], variation) != variation;
  }
  const Inst* last = block.terminator();
  if (!last->is(Op::Branch) || of(last) == 0 || isInRegion(&block) || regionAfter(&block))
    return hasChanged;
  addRegion(&block);
  return true;
}

std::vector<bool> Divergence::blocksBetween(const Block* entry, const Block* exit) const {
  std::vector<bool> isInside(blocksById.size());
  llvm::SmallVector<const Block*> pending(entry->successors());
  while (!pending.empty()) {
    const Block* block = pending.pop_back_val();
    if (block != exit && !isInside[block->id]) {
      isInside[block->id] = true;
      llvm::append_range(pending, block->successors());
    }
  }
  return isInside;
}

void Divergence::addRegion(const Block* branching) {
  DivergentRegion region{branching, blocksById[postDominators.parent[branching->id]], {}};
  // Where the branch's sides can be entered from elsewhere, as after `a or b`, start earlier.
  for (;;) {
    const std::vector<bool> isInside = blocksBetween(region.entry, region.exit);
    region.blocks.clear();
    llvm::copy_if(flow.order(), std::back_inserter(region.blocks),
                  [&](const Block* block) { return isInside[block->id]; });
    if (isInside[region.entry->id] ||
        llvm::any_of(region.blocks, [&](const Block* block) { return flow.isHeader(block); })) {
      isValid = false;
      return;
    }
    const auto isDominated = [&](const Block* block) {
      return flow.dominates(region.entry, block);
    };
    if (!isInRegion(region.entry) && llvm::all_of(region.blocks, isDominated))
      break;
    region.entry = flow.dominator(region.entry);
    region.exit = blocksById[postDominators.commonAncestor(
        region.exit->id, postDominators.parent[region.entry->id])];
  }
  for (const Block* block : region.blocks) {
    regionBlocks[block->id] = true;
    regions.erase(block);
  }
  for (const Inst* phi : phisOf(region.exit))
    variations[phi->id] = alongBoth;
  regions[region.entry] = std::move(region);
}

} // namespace cujit::passes
