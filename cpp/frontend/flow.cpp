// CPython lays a loop out in one piece, with only its back edges going backward, so the order of
// the bytecode already is the order that the SSA form needs.
#include "frontend/flow.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

namespace cujit::frontend {
namespace {

/// The sum over all blocks of the variables that are live there.
constexpr size_t maxLiveness = 20'000'000;

std::vector<bool> findLeaders(const std::vector<Step>& steps) {
  std::vector<bool> isLeader(steps.size());
  std::vector<bool> isReached(steps.size());
  std::vector<uint32_t> pending{0};
  isLeader[0] = true;
  while (!pending.empty()) {
    uint32_t step = pending.back();
    pending.pop_back();
    for (; !isReached[step]; ++step) {
      isReached[step] = true;
      for (const uint32_t target : steps[step].successors()) {
        isLeader[target] = true;
        pending.push_back(target);
      }
      if (steps[step].endsBlock())
        break;
    }
  }
  return isLeader;
}

std::vector<FlowBlock> splitIntoBlocks(const std::vector<Step>& steps) {
  const std::vector<bool> isLeader = findLeaders(steps);
  std::vector<FlowBlock> blocks;
  std::vector<BlockId> blockOfStep(steps.size(), noIndex);
  for (uint32_t first = 0; first < steps.size(); ++first) {
    if (!isLeader[first])
      continue;
    uint32_t end = first + 1;
    while (!steps[end - 1].endsBlock() && !isLeader[end])
      ++end;
    blockOfStep[first] = blocks.size();
    blocks.push_back({.firstStep = first, .endStep = end});
  }
  for (BlockId id = 0; id < blocks.size(); ++id) {
    FlowBlock& block = blocks[id];
    const Step& last = steps[block.endStep - 1];
    for (const uint32_t target :
         last.endsBlock() ? last.successors() : llvm::ArrayRef(block.endStep)) {
      block.successors.push_back(blockOfStep[target]);
      blocks[blockOfStep[target]].predecessors.push_back(id);
    }
  }
  return blocks;
}

/// A `for` loop also takes in the statements after its last back edge, which end in `break` or
/// `return`: when the loop is unrolled, each copy of them sees its own item.
BlockId findLoopEnd(const std::vector<FlowBlock>& blocks, BlockId header, bool isFor) {
  const BlockId lastBackEdge = blocks[header].predecessors.back();
  const auto isRestOfBody = [&](BlockId id) {
    return isFor && id < blocks.size() && id != blocks[header].successors.back() &&
           blocks[id].predecessors.front() >= header;
  };
  BlockId id = header + 1;
  while (id <= lastBackEdge || isRestOfBody(id))
    id = blocks[id].loopEnd == noIndex ? id + 1 : blocks[id].loopEnd;
  return id;
}

void findLoops(std::vector<FlowBlock>& blocks, const std::vector<Step>& steps) {
  for (auto id = static_cast<BlockId>(blocks.size() - 1); id > 0; --id)
    if (blocks[id].predecessors.back() >= id)
      blocks[id].loopEnd = findLoopEnd(blocks, id, steps[blocks[id].firstStep].is(Action::HasItem));

  llvm::SmallVector<BlockId> headers;
  for (BlockId id = 1; id < blocks.size(); ++id) {
    FlowBlock& block = blocks[id];
    while (!headers.empty() && blocks[headers.back()].loopEnd <= id)
      headers.pop_back();
    const BlockId source = block.predecessors.front();
    if (source >= id || (!headers.empty() && source < headers.back()))
      throw TypingError("the bytecode jumps into the middle of a loop",
                        steps[block.firstStep].location);
    if (block.loopEnd != noIndex)
      headers.push_back(id);
    block.scopeEnd = headers.empty() ? noIndex : blocks[headers.back()].loopEnd;
  }
}

using BlockLists = std::vector<llvm::SmallVector<BlockId, 2>>;

/// Fills in the assignments, and returns for each variable the blocks that read what they are
/// given.
BlockLists findAccesses(Flow& flow, const Bytecode& bytecode) {
  BlockLists reads(bytecode.variables.size());
  flow.assignments.resize(bytecode.variables.size());
  for (BlockId id = 0; id < flow.blocks.size(); ++id) {
    const auto endsHere = [&](const auto& list) { return !list.empty() && list.back() == id; };
    const auto read = [&](uint32_t variable) {
      if (!endsHere(reads.at(variable)) && !endsHere(flow.assignments[variable]))
        reads[variable].push_back(id);
    };
    for (uint32_t index = flow.blocks[id].firstStep; index < flow.blocks[id].endStep; ++index) {
      const Step& step = bytecode.steps[index];
      if (step.is(Action::Load))
        read(step.argument);
      else if (step.isCall() || step.is(Action::MakeFunction) || step.is(Action::Return))
        llvm::for_each(bytecode.cells, read);
      else if ((step.is(Action::Store) || step.is(Action::Delete) || step.is(Action::Rebind)) &&
               !endsHere(flow.assignments.at(step.argument)))
        flow.assignments[step.argument].push_back(id);
    }
  }
  return reads;
}

/// Walks back from each read to the assignments, so the cost is that of the answer.
void findLiveVariables(Flow& flow, const Bytecode& bytecode) {
  BlockLists reads = findAccesses(flow, bytecode);
  size_t total = 0;
  for (uint32_t variable = 0; variable < reads.size(); ++variable) {
    for (auto& pending = reads[variable]; !pending.empty();) {
      FlowBlock& block = flow.blocks[pending.pop_back_val()];
      if (!block.live.empty() && block.live.back() == variable)
        continue;
      block.live.push_back(variable);
      if (++total > maxLiveness)
        throw TypingError("the function keeps too many variables alive across too many branches; "
                          "split it into several",
                          bytecode.location);
      for (const BlockId predecessor : block.predecessors)
        if (!llvm::binary_search(flow.assignments[variable], predecessor))
          pending.push_back(predecessor);
    }
  }
}

} // namespace

bool Flow::isAssignedInLoop(uint32_t variable, BlockId header) const {
  const auto* first = llvm::lower_bound(assignments[variable], header);
  return first != assignments[variable].end() && *first < blocks[header].loopEnd;
}

Flow analyseFlow(const Bytecode& bytecode) {
  Flow flow{.blocks = splitIntoBlocks(bytecode.steps)};
  findLoops(flow.blocks, bytecode.steps);
  findLiveVariables(flow, bytecode);
  return flow;
}

} // namespace cujit::frontend
