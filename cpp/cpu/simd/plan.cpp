#include "cpu/simd/plan.h"

#include "cpu/simd/group.h"
#include "cpu/simd/private_memory.h"
#include "cpu/simd/warp_lanes.h"
#include "cpu/simd/widener.h"
#include "cpu/warp.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <bit>
#include <cmath>

namespace cujit::cpu::simd {
namespace {

using llvm::Instruction;

/// Past these, compiling takes too long, or a block's local arrays too much memory.
constexpr unsigned maxInstructions = 6000;
constexpr unsigned maxBlocks = 1000;
constexpr uint64_t maxLocalBytes = 4096;

/// Costs are in simple instructions.
constexpr double callCost = 30;
constexpr double gatherCostPerLane = 4;
constexpr double roundsPerLoop = 8;
constexpr double raggedLoopWaste = 1.5;

bool canWiden(const Instruction& inst) {
  if (inst.getType()->isVectorTy() || llvm::isa<llvm::SwitchInst, llvm::InsertValueInst>(inst))
    return false;
  if (inst.isTerminator() && inst.getNumSuccessors() == 2)
    return inst.getSuccessor(0) != inst.getSuccessor(1);
  if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&inst))
    return array->isStaticAlloca() && !array->isArrayAllocation() && array->getAlign() <= 256;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&inst))
    return !store->getValueOperand()->getType()->isAggregateType() &&
           !store->getValueOperand()->getType()->isVectorTy();
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst);
  if (call && call->isConvergent())
    return isBarrier(inst) || (isWarpOperation(inst) && canWidenWarpOperation(*call));
  if (call && call->getIntrinsicID() == llvm::Intrinsic::powi)
    return false;
  return !inst.getType()->isAggregateType() || call || llvm::isa<llvm::AtomicCmpXchgInst>(inst);
}

bool canWiden(llvm::Function& thread) {
  if (thread.getInstructionCount() > maxInstructions || thread.size() > maxBlocks ||
      !llvm::all_of(llvm::instructions(thread),
                    [](const Instruction& inst) { return canWiden(inst); }))
    return false;
  const llvm::DominatorTree dominators(thread);
  const llvm::LoopInfo loops(dominators);
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&thread);
  return !llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops) &&
         llvm::all_of(loops.getLoopsInPreorder(), [&](const llvm::Loop* loop) {
           return loop->isLoopSimplifyForm() && loop->isLCSSAForm(dominators);
         });
}

double scalarCost(const Instruction& inst) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst);
  if (inst.isAtomic() || (call && call->getIntrinsicID() == llvm::Intrinsic::not_intrinsic))
    return callCost;
  // These mostly disappear into other instructions.
  if (llvm::isa<llvm::PHINode, llvm::GetElementPtrInst, llvm::SExtInst, llvm::ZExtInst,
                llvm::TruncInst, llvm::FreezeInst>(inst) ||
      inst.isTerminator())
    return 0.25;
  return inst.isIntDivRem() && !llvm::isa<llvm::Constant>(inst.getOperand(1)) ? callCost / 2 : 1;
}

/// The thread, as it would be for one choice of lanes.
class Candidate {
public:
  Candidate(llvm::Function& original, unsigned axis, unsigned width)
      : axis(axis), width(width), thread(clone(original)), lane(shareLocalArrays(*thread, width)),
        schedule(*thread), variation(schedule, {thread->getArg(FirstThreadIndex + axis), lane}) {}

  bool isPossible() const { return !variation.partsWaitForEachOther(); }
  bool scatters() const {
    return weigh([&](const Instruction& inst) {
             return formOf(inst, variation) == Form::Scattered ? 1 : 0;
           }) > 0;
  }
  llvm::Function* build() const {
    return buildGroupFunction(*thread, schedule, variation, axis, width);
  }

  double threadCost() const { return weigh(scalarCost); }

  double groupCost(unsigned vectorBits) const {
    return weigh([&](const Instruction& inst) {
      const llvm::Loop* loop = schedule.loops.getLoopFor(inst.getParent());
      return wideCost(inst, vectorBits) * (loop && variation.isRagged(*loop) ? raggedLoopWaste : 1);
    });
  }

  const unsigned axis;
  const unsigned width;

private:
  struct Erase {
    void operator()(llvm::Function* function) const { function->eraseFromParent(); }
  };

  static llvm::Function* clone(llvm::Function& original) {
    llvm::ValueToValueMapTy copies;
    return llvm::CloneFunction(&original, copies);
  }

  double wideCost(const Instruction& inst, unsigned vectorBits) const {
    const double own = scalarCost(inst);
    const unsigned bits =
        inst.getType()->isPointerTy() ? 64 : inst.getType()->getScalarSizeInBits();
    switch (formOf(inst, variation)) {
    case Form::Once:
    case Form::Summed: return own;
    case Form::Spaced:
      // Only AVX-512 can mask single bytes and halves.
      if (vectorBits >= 512 ||
          llvm::getLoadStoreType(const_cast<Instruction*>(&inst))->getScalarSizeInBits() >= 32)
        return 2;
      [[fallthrough]];
    case Form::Scattered: return gatherCostPerLane * width;
    case Form::PerLane: return (own + 3) * width;
    default:
      if (own > 1)
        return own * (variation.isRowSplit(inst) ? 2 : width);
      return std::max(1.0, 1.0 * bits * width / vectorBits) * 1.5;
    }
  }

  double weigh(llvm::function_ref<double(const Instruction&)> cost) const {
    double total = 0;
    for (const llvm::BasicBlock* block : schedule.order()) {
      const double rounds =
          schedule.isCold(block) ? 0 : std::pow(roundsPerLoop, schedule.loops.getLoopDepth(block));
      for (const Instruction& inst : *block)
        total += rounds * cost(inst);
    }
    return total;
  }

  const std::unique_ptr<llvm::Function, Erase> thread;
  const Instruction* lane;
  const Schedule schedule;
  const Variation variation;
};

} // namespace

Plan planGroups(llvm::Function& thread, const Traits& traits, const Dim3& block,
                unsigned vectorBits) {
  // Printing in the order of the threads is worth more than speed.
  if (traits.prints || traits.localBytes > maxLocalBytes || !canWiden(thread))
    return {};
  if (traits.hasWarpOperations) {
    if (vectorBits == 0 || !hasWarpsAlongX(block))
      return {};
    const Candidate warp(thread, 0, warpSize);
    return warp.isPossible() ? Plan{warp.build(), 0, warpSize} : Plan{};
  }
  std::unique_ptr<Candidate> best;
  double bestCost = 0;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (axis != 0 && block[axis] == 1)
      continue;
    const unsigned width = std::min(std::bit_ceil(block[axis]), std::max(vectorBits / 32, 1U));
    auto candidate = std::make_unique<Candidate>(thread, axis, width);
    const double cost = candidate->groupCost(std::max(vectorBits, 64U)) *
                        static_cast<double>(llvm::divideCeil(block[axis], width)) / block[axis];
    if (candidate->isPossible() && (!best || cost < bestCost)) {
      best = std::move(candidate);
      bestCost = cost;
    }
  }
  if (!best)
    return {};
  if (!traits.hasBarriers && bestCost >= best->threadCost())
    return {.axis = best->axis, .scatters = best->scatters()};
  return {best->build(), best->axis, best->width, best->scatters()};
}

} // namespace cujit::cpu::simd
