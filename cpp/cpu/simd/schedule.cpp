#include "cpu/simd/schedule.h"

#include "cpu/abi.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ProfDataUtils.h>

namespace cujit::cpu::simd {
namespace {

using llvm::BasicBlock;

bool isRareEdge(const BasicBlock* from, const BasicBlock* to) {
  const llvm::Instruction* branch = from->getTerminator();
  llvm::SmallVector<uint32_t, 2> weights;
  if (branch->getNumSuccessors() != 2 || !llvm::extractBranchWeights(*branch, weights))
    return false;
  const unsigned side = branch->getSuccessor(0) == to ? 0 : 1;
  return uint64_t{weights[side]} * 1000 < weights[1 - side];
}

} // namespace

bool isBarrier(const llvm::Instruction& inst) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst);
  return call && call->getCalledOperand()->getName() == symbols::barrier;
}

void removeHints(llvm::Function& function) {
  for (llvm::Instruction& inst : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&inst);
    if (call && call->isAssumeLikeIntrinsic() && call->use_empty())
      inst.eraseFromParent();
  }
}

Schedule::Schedule(llvm::Function& function) : dominators(function), loops(dominators) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> traversal(&function);
  std::vector<BasicBlock*> topological;
  llvm::copy_if(traversal, std::back_inserter(topological),
                [](const BasicBlock* block) { return !isEnd(block); });
  findCold(topological);
  for (const BasicBlock* block : topological)
    nodes.try_emplace(block);
  for (BasicBlock* block : llvm::drop_begin(topological))
    attach(block);
  number(topological.front());
}

bool Schedule::isEnd(const BasicBlock* block) {
  return block->front().isTerminator() && llvm::succ_empty(block) && !block->isEntryBlock();
}

void Schedule::findCold(llvm::ArrayRef<BasicBlock*> topological) {
  for (const BasicBlock* block : llvm::drop_begin(topological)) {
    const auto rarelyComes = [&](const BasicBlock* from) {
      return isCold(from) || isRareEdge(from, block);
    };
    if (llvm::all_of(llvm::predecessors(block), rarelyComes) && llvm::none_of(*block, isBarrier))
      cold.insert(block);
  }
  for (const BasicBlock* block : llvm::reverse(topological)) {
    const auto isHot = [&](const BasicBlock* next) { return !isCold(next) && !isEnd(next); };
    if (llvm::any_of(llvm::successors(block), isHot))
      cold.erase(block);
  }
}

void Schedule::attach(BasicBlock* block) {
  const BasicBlock* dominator = dominators[block]->getIDom()->getBlock();
  const llvm::Loop* left = nullptr;
  for (const llvm::Loop* loop = loops.getLoopFor(dominator); loop && !loop->contains(block);
       loop = loop->getParentLoop())
    left = loop;
  // A failing lane need not wait for the others to finish the loop.
  if (block->getSinglePredecessor() && (!left || isCold(block))) {
    auto& direct = nodes[dominator].direct;
    direct.insert(isCold(block) ? direct.begin() : direct.end(), block);
  } else if (left) {
    nodes[left->getHeader()].afterLoop.push_back(block);
  } else {
    nodes[dominator].gathering.push_back(block);
  }
}

void Schedule::number(BasicBlock* block) {
  Node& node = nodes[block];
  node.position = static_cast<unsigned>(blocks.size());
  blocks.push_back(block);
  for (BasicBlock* child : llvm::concat<BasicBlock*>(node.direct, node.gathering))
    number(child);
  node.loopEnd = static_cast<unsigned>(blocks.size() - 1);
  for (BasicBlock* child : node.afterLoop)
    number(child);
}

} // namespace cujit::cpu::simd
