#include "cpu/simd/variation.h"

#include "cpu/simd/private_memory.h"
#include "cpu/simd/warp_lanes.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <map>

namespace cujit::cpu::simd {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

constexpr int64_t largestStride = 1 << 20;

std::optional<int64_t> smallConstant(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  if (!constant || constant->getValue().getSignificantBits() > 32)
    return std::nullopt;
  return constant->getSExtValue();
}

/// Follows the two sides of one divergent branch. A block is labelled with where its lanes last
/// parted or met, so a block that two labels reach is a join.
class JoinSearch {
public:
  JoinSearch(const Schedule& schedule, const BasicBlock* branching)
      : schedule(schedule), branching(branching) {}

  void run();

  llvm::SmallVector<const BasicBlock*> joins;
  bool partsWait = false;

private:
  void visit(const BasicBlock& block, const BasicBlock* label);
  void follow(const BasicBlock* from, const BasicBlock* to, const BasicBlock* label);
  void reach(const BasicBlock* block, const BasicBlock* label);
  void goRound(const llvm::Loop& loop);
  bool hasOtherThan(const BasicBlock* label) const;
  bool isApartFromWarpOperation() const;

  const Schedule& schedule;
  const BasicBlock* branching;
  /// By position, the labels of blocks that are still to run.
  std::map<unsigned, const BasicBlock*> labels;
  /// The labels of lanes that will take another round of a loop around the branch.
  std::map<const llvm::Loop*, const BasicBlock*> continuing;
  llvm::SmallPtrSet<const BasicBlock*, 2> labelsAtWarpOperations;
};

void JoinSearch::run() {
  for (const BasicBlock* next : llvm::successors(branching))
    follow(branching, next, next);
  const llvm::Loop* loop = schedule.loops.getLoopFor(branching);
  while (labels.size() + continuing.size() > 1 || isApartFromWarpOperation()) {
    if (loop && (labels.empty() || labels.begin()->first > schedule[loop->getHeader()].loopEnd)) {
      goRound(*loop);
      loop = loop->getParentLoop();
      continue;
    }
    const auto [position, label] = *labels.begin();
    labels.erase(labels.begin());
    const BasicBlock* block = schedule.order()[position];
    visit(*block, label);
    for (const BasicBlock* next : llvm::successors(block))
      follow(block, next, label);
  }
}

void JoinSearch::visit(const BasicBlock& block, const BasicBlock* label) {
  partsWait |= llvm::any_of(block, isBarrier) && hasOtherThan(label);
  if (llvm::any_of(block, isWarpOperation))
    labelsAtWarpOperations.insert(label);
  partsWait |= labelsAtWarpOperations.size() > 1;
}

void JoinSearch::follow(const BasicBlock* from, const BasicBlock* to, const BasicBlock* label) {
  const llvm::Loop* loop = schedule.loops.getLoopFor(to);
  if (!loop || loop->getHeader() != to || !loop->contains(from))
    reach(to, label);
  else if (loop->contains(branching))
    continuing[loop] = label;
}

void JoinSearch::reach(const BasicBlock* block, const BasicBlock* label) {
  if (Schedule::isEnd(block) || schedule.isCold(block))
    return;
  const auto [entry, isNew] = labels.try_emplace(schedule[block].position, label);
  if (!isNew && entry->second != label) {
    entry->second = block;
    joins.push_back(block);
  }
}

/// Lanes that take another round may later leave by any exit.
void JoinSearch::goRound(const llvm::Loop& loop) {
  const auto entry = continuing.extract(&loop);
  if (!entry)
    return;
  for (const BasicBlock* block : loop.blocks())
    visit(*block, entry.mapped());
  llvm::SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (const BasicBlock* exit : exits)
    reach(exit, entry.mapped());
}

/// One side has returned after a warp operation, and the other may yet come to its counterpart.
bool JoinSearch::isApartFromWarpOperation() const {
  return !labelsAtWarpOperations.empty() && !partsWait && labels.size() + continuing.size() == 1 &&
         !llvm::is_contained(joins,
                             labels.empty() ? continuing.begin()->second : labels.begin()->second);
}

bool JoinSearch::hasOtherThan(const BasicBlock* label) const {
  const auto differs = [&](const auto& entry) { return entry.second != label; };
  return llvm::any_of(labels, differs) || llvm::any_of(continuing, differs);
}

} // namespace

bool isPerLane(const Instruction& inst) {
  if (isBarrier(inst) || llvm::isa<llvm::FenceInst>(inst))
    return false;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&inst))
    return !store->isSimple();
  return inst.mayWriteToMemory();
}

Variation::Variation(const Schedule& schedule, llvm::ArrayRef<const Value*> sources)
    : schedule(schedule) {
  for (const Value* source : sources) {
    markVarying(source);
    strides[source] = 1;
  }
  for (const BasicBlock* block : schedule.order()) {
    for (const Instruction& inst : *block) {
      if (isPerLane(inst) || (llvm::isa<llvm::PHINode>(inst) && schedule.isCold(block)))
        markVarying(&inst);
    }
  }
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const llvm::User* user : value->users()) {
      if (!isBarrier(*llvm::cast<Instruction>(user)))
        markVarying(user);
    }
    if (const auto* inst = llvm::dyn_cast<Instruction>(value); inst && inst->isTerminator())
      findJoins(inst->getParent());
  }
  guessStrides();
}

void Variation::markVarying(const Value* value) {
  if (varying.insert(value).second)
    pending.push_back(value);
}

void Variation::findJoins(const BasicBlock* branching) {
  JoinSearch search(schedule, branching);
  search.run();
  partsWait |= search.partsWait;
  for (const BasicBlock* join : search.joins) {
    joins.insert(join);
    for (const llvm::PHINode& phi : join->phis())
      markVarying(&phi);
  }
}

std::optional<int64_t> Variation::strideOf(const Value* value) const {
  if (!varies(value))
    return 0;
  const auto found = strides.find(value);
  return found == strides.end() ? std::nullopt : std::optional(found->second);
}

void Variation::guessStrides() {
  // A loop's phis start from their first value's stride, and lose it if a later value disagrees.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const BasicBlock* block : schedule.order()) {
      for (const Instruction& inst : *block) {
        if (!varies(&inst) || irregular.contains(&inst) || isLaneIndex(inst))
          continue;
        const std::optional<int64_t> guess =
            inst.getType()->isIntOrPtrTy() ? guessStride(inst) : std::nullopt;
        if (guess && std::abs(*guess) <= largestStride &&
            strides.try_emplace(&inst, *guess).first->second == *guess)
          continue;
        changed |= strides.erase(&inst);
        changed |= llvm::any_of(inst.users(), llvm::IsaPred<llvm::PHINode>);
        irregular.insert(&inst);
      }
    }
  }
}

/// Choosing between a varying value and a fixed one is usually a clamp that does not bite.
std::optional<int64_t> Variation::commonStride(const Instruction& inst,
                                               unsigned firstOperand) const {
  int64_t common = 0;
  for (const Value* operand : llvm::drop_begin(inst.operand_values(), firstOperand)) {
    if (irregular.contains(operand))
      return std::nullopt;
    const int64_t stride = strideOf(operand).value_or(0);
    if (stride != 0 && common != 0 && stride != common)
      return std::nullopt;
    common = stride != 0 ? stride : common;
  }
  return common;
}

std::optional<int64_t> Variation::guessStride(const Instruction& inst) const {
  if (llvm::isa<llvm::PHINode, llvm::MinMaxIntrinsic, llvm::CastInst, llvm::FreezeInst>(inst))
    return commonStride(inst, 0);
  if (llvm::isa<llvm::SelectInst>(inst))
    return commonStride(inst, 1);
  if (const auto* offset = llvm::dyn_cast<llvm::GetElementPtrInst>(&inst)) {
    std::optional<int64_t> total = strideOf(offset->getPointerOperand());
    for (auto index = llvm::gep_type_begin(offset); index != llvm::gep_type_end(offset); ++index) {
      const std::optional<int64_t> stride = strideOf(index.getOperand());
      if (!total || !stride)
        return std::nullopt;
      if (*stride != 0) {
        const uint64_t size = index.getSequentialElementStride(inst.getModule()->getDataLayout());
        *total += *stride * static_cast<int64_t>(std::min<uint64_t>(size, INT32_MAX));
      }
    }
    return total;
  }
  if (!inst.isBinaryOp() && !llvm::isa<llvm::ICmpInst>(inst))
    return std::nullopt;

  const std::optional<int64_t> left = strideOf(inst.getOperand(0));
  const std::optional<int64_t> right = strideOf(inst.getOperand(1));
  const std::optional<int64_t> constant = smallConstant(inst.getOperand(1));
  if (!left || !right)
    return std::nullopt;
  if (*left == 0 && *right == 0)
    return 0;
  switch (inst.getOpcode()) {
  case Instruction::Add:
  case Instruction::Or: return *left + *right;
  case Instruction::Sub: return *left - *right;
  case Instruction::Mul: return constant ? std::optional(*left * *constant) : std::nullopt;
  case Instruction::Shl:
    return constant && *constant >= 0 && *constant <= 32
               ? std::optional(*left * (int64_t{1} << *constant))
               : std::nullopt;
  case Instruction::Xor: return constant == -1 ? std::optional(-*left) : std::nullopt;
  // Splitting a flat index: most groups lie within one row.
  case Instruction::And: return constant && *constant % 2 == 0 ? 0 : commonStride(inst, 0);
  case Instruction::URem:
  case Instruction::SRem: return *right == 0 ? left : std::nullopt;
  case Instruction::LShr:
  case Instruction::AShr:
    return constant && *constant >= 0 && *constant < 63 ? *left / (int64_t{1} << *constant) : 0;
  default: return 0;
  }
}

bool Variation::isRowSplit(const Instruction& inst) const {
  return inst.isIntDivRem() && varies(&inst) && inst.getType()->getIntegerBitWidth() >= 32 &&
         !varies(inst.getOperand(1)) && strideOf(inst.getOperand(0)).value_or(-1) >= 0 &&
         strideOf(&inst);
}

bool Variation::leaps(const llvm::Loop& loop) const {
  constexpr int64_t farItems = 1024;
  return loop.isOutermost() &&
         llvm::any_of(loop.getHeader()->phis(), [&](const llvm::PHINode& phi) {
           const auto* next =
               llvm::dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
           if (strideOf(&phi).value_or(0) == 0 || !next || next->getNumOperands() != 2 ||
               !llvm::is_contained(next->operand_values(), &phi))
             return false;
           const Value* step = next->getOperand(next->getOperand(0) == &phi ? 1 : 0);
           return loop.isLoopInvariant(step) && smallConstant(step).value_or(farItems) >= farItems;
         });
}

bool Variation::isStreamed(const Instruction& access) const {
  const llvm::Loop* loop = schedule.loops.getLoopFor(access.getParent());
  return !loop || leaps(*loop);
}

bool Variation::isRagged(const llvm::Loop& loop) const {
  llvm::SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  return llvm::any_of(exits, [&](const BasicBlock* exit) { return joins.contains(exit); });
}

bool Variation::isLinear(const Instruction& inst) const {
  const auto isFixed = [&](const Value* operand) { return strideOf(operand) == 0; };
  if (!llvm::all_of(inst.operand_values(), [&](const Value* operand) { return strideOf(operand); }))
    return false;
  switch (inst.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::Shl:
  case Instruction::Trunc:
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr: return inst.getType()->getScalarSizeInBits() != 1;
  case Instruction::Or: return llvm::cast<llvm::PossiblyDisjointInst>(inst).isDisjoint();
  case Instruction::GetElementPtr:
    return llvm::all_of(llvm::drop_begin(inst.operand_values()), [&](const Value* index) {
      return isFixed(index) || index->getType()->isIntegerTy(64);
    });
  default: return false;
  }
}

} // namespace cujit::cpu::simd
