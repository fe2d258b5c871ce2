#include "cpu/simd/group.h"

#include "codegen/emit.h"
#include "cpu/simd/warp_lanes.h"
#include "cpu/simd/widener.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <map>

namespace cujit::cpu::simd {
namespace {

using llvm::BasicBlock;
using llvm::Value;

class GroupBuilder {
public:
  GroupBuilder(llvm::Function& group, const Schedule& schedule, const Variation& variation,
               unsigned width)
      : group(group), schedule(schedule), variation(variation),
        builder(BasicBlock::Create(group.getContext(), "", &group)),
        widener(builder, variation, width), maskType(widener.wideType(builder.getInt1Ty())) {}

  void build(llvm::Function& thread, unsigned axis);

private:
  /// Where lanes wait for a block to run. These slots become registers later.
  struct Arrivals {
    llvm::AllocaInst* any = nullptr;
    llvm::AllocaInst* mask = nullptr;
    llvm::SmallVector<llvm::AllocaInst*, 4> phis;
    /// Keeps the values for an error out of the registers of the loops that may report it.
    bool staysInMemory = false;
  };

  void emitBlock(BasicBlock* block, Value* mask);
  void emitBarrier(llvm::CallInst& barrier, Value* mask);
  void emitPause(Pause kind);
  void emitBranch(BasicBlock* block, Value* mask);
  void emitDivergentBranch(BasicBlock* block, Value* mask);
  void takeEdge(BasicBlock* from, BasicBlock* to, Value* mask);
  void expect(llvm::ArrayRef<BasicBlock*> blocks);
  void emitGathered(llvm::ArrayRef<BasicBlock*> blocks);
  void emitWithArrivals(BasicBlock* block);
  Value* incoming(llvm::PHINode& phi, const BasicBlock* from);
  Value* read(const Arrivals& waiting, llvm::AllocaInst* slot) {
    return builder.CreateLoad(slot->getAllocatedType(), slot, waiting.staysInMemory);
  }
  void write(const Arrivals& waiting, llvm::AllocaInst* slot, Value* value) {
    builder.CreateStore(value, slot, waiting.staysInMemory);
  }
  void continueAt(BasicBlock* block) {
    builder.CreateBr(block);
    builder.SetInsertPoint(block);
  }

  llvm::Function& group;
  const Schedule& schedule;
  const Variation& variation;
  llvm::IRBuilder<> builder;
  Widener widener;
  llvm::Type* maskType;
  std::optional<WarpLanes> warp;
  std::map<const BasicBlock*, Arrivals> arrivals;
};

void GroupBuilder::build(llvm::Function& thread, unsigned axis) {
  Value* mask = group.getArg(ActiveLanes);
  for (const llvm::Argument& argument : thread.args()) {
    if (argument.getArgNo() == FirstThreadIndex + axis)
      widener.defineConsecutive(&argument, group.getArg(argument.getArgNo()));
    else
      widener.define(&argument, group.getArg(argument.getArgNo()), mask);
  }
  // All stack memory belongs in the first block.
  for (llvm::Instruction& inst : thread.getEntryBlock()) {
    if (llvm::isa<llvm::AllocaInst>(inst))
      widener.widen(inst, mask);
  }
  if (llvm::any_of(llvm::instructions(thread), isWarpOperation))
    warp.emplace(builder, widener);
  emitBlock(&thread.getEntryBlock(), mask);
  builder.CreateRetVoid();
}

void GroupBuilder::emitBlock(BasicBlock* block, Value* mask) {
  for (llvm::Instruction& inst : *block) {
    if (isBarrier(inst))
      emitBarrier(llvm::cast<llvm::CallInst>(inst), mask);
    else if (isWarpOperation(inst))
      widener.define(&inst, warp->widen(llvm::cast<llvm::CallInst>(inst), mask), mask);
    else if (!llvm::isa<llvm::PHINode, llvm::AllocaInst>(inst) && !inst.isTerminator())
      widener.widen(inst, mask);
  }
  expect(schedule[block].gathering);
  emitBranch(block, mask);
  emitGathered(schedule[block].gathering);
}

void GroupBuilder::emitBarrier(llvm::CallInst& barrier, Value* mask) {
  const auto field = [&](TallyField position) {
    return builder.CreateConstGEP1_32(builder.getInt32Ty(), group.getArg(TallyPointer), position);
  };
  const auto load = [&](TallyField position) {
    return builder.CreateLoad(builder.getInt32Ty(), field(position));
  };
  const auto add = [&](TallyField position, Value* lanes) {
    Value* count = widener.count(lanes);
    builder.CreateStore(builder.CreateAdd(load(position), count), field(position));
  };
  if (!barrier.use_empty()) {
    add(YesVotes, builder.CreateLogicalAnd(
                      mask, builder.CreateIsNotNull(widener.vector(barrier.getArgOperand(3)))));
    add(AllVotes, mask);
  }
  if (warp)
    warp->requireNoneAwaited(mask);
  emitPause(Pause::Barrier);
  if (barrier.use_empty())
    return;
  const auto is = [&](ir::BarrierOp op) {
    return builder.CreateICmpEQ(widener[barrier.getArgOperand(2)],
                                builder.getInt32(static_cast<uint32_t>(op)));
  };
  Value* yes = load(LastYesVotes);
  Value* unanimous = builder.CreateICmpEQ(yes, load(LastAllVotes));
  Value* carried =
      builder.CreateSelect(is(ir::BarrierOp::And), unanimous, builder.CreateIsNotNull(yes));
  widener.define(&barrier,
                 builder.CreateSelect(is(ir::BarrierOp::Count), yes,
                                      builder.CreateZExt(carried, yes->getType())),
                 mask);
}

void GroupBuilder::emitPause(Pause kind) {
  codegen::callExternal(builder, pauseSymbol, builder.getVoidTy(),
                        {builder.getInt32(static_cast<uint32_t>(kind))})
      ->getCalledFunction()
      ->setConvergent();
}

void GroupBuilder::emitBranch(BasicBlock* block, Value* mask) {
  const llvm::Instruction* branch = block->getTerminator();
  if (branch->getNumSuccessors() == 0)
    return;
  if (branch->getNumSuccessors() == 1) {
    takeEdge(block, branch->getSuccessor(0), mask);
    return;
  }
  if (variation.varies(branch)) {
    emitDivergentBranch(block, mask);
    return;
  }
  BasicBlock* done = codegen::newBlock(builder);
  const std::array sides{codegen::newBlock(builder), codegen::newBlock(builder)};
  builder.CreateCondBr(widener[branch->getOperand(0)], sides[0], sides[1],
                       branch->getMetadata(llvm::LLVMContext::MD_prof));
  for (const auto [side, next] : llvm::zip(sides, llvm::successors(block))) {
    builder.SetInsertPoint(side);
    takeEdge(block, next, mask);
    builder.CreateBr(done);
  }
  builder.SetInsertPoint(done);
}

void GroupBuilder::emitDivergentBranch(BasicBlock* block, Value* mask) {
  const llvm::Instruction* branch = block->getTerminator();
  // Edges that run no code come first, and the rest in the schedule's order.
  const auto rank = [&](unsigned side) {
    const BasicBlock* next = branch->getSuccessor(side);
    if (schedule.isCold(next))
      return 0U;
    return llvm::is_contained(schedule[block].direct, next) ? 2 + schedule[next].position : 1;
  };
  const unsigned first = rank(0) <= rank(1) ? 0 : 1;
  BasicBlock* firstTarget = branch->getSuccessor(first);
  Value* condition = widener[branch->getOperand(0)];
  Value* takesFirst = first == 0 ? condition : builder.CreateNot(condition);
  Value* firstLanes = builder.CreateLogicalAnd(mask, takesFirst);

  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* done = codegen::newBlock(builder);
  BasicBlock* second = codegen::newBlock(builder);
  BasicBlock* parted = codegen::newBlock(builder);
  llvm::MDNode* weights =
      schedule.isCold(firstTarget) ? codegen::rarely(builder.getContext()) : nullptr;
  builder.CreateCondBr(widener.any(firstLanes), parted, second, weights);

  builder.SetInsertPoint(parted);
  takeEdge(block, firstTarget, firstLanes);
  Value* rest = builder.CreateXor(mask, firstLanes);
  builder.CreateCondBr(widener.any(rest), second, done);
  BasicBlock* partedEnd = builder.GetInsertBlock();

  builder.SetInsertPoint(second);
  llvm::PHINode* secondLanes = builder.CreatePHI(maskType, 2);
  secondLanes->addIncoming(mask, before);
  secondLanes->addIncoming(rest, partedEnd);
  takeEdge(block, branch->getSuccessor(1 - first), secondLanes);
  continueAt(done);
}

Value* GroupBuilder::incoming(llvm::PHINode& phi, const BasicBlock* from) {
  Value* value = phi.getIncomingValueForBlock(from);
  return variation.varies(&phi) ? widener.vector(value) : widener[value];
}

void GroupBuilder::takeEdge(BasicBlock* from, BasicBlock* to, Value* mask) {
  if (Schedule::isEnd(to))
    return;
  if (llvm::is_contained(schedule[from].direct, to)) {
    for (llvm::PHINode& phi : to->phis())
      widener.define(&phi, incoming(phi, from), mask);
    emitBlock(to, mask);
    return;
  }
  const Arrivals& waiting = arrivals.at(to);
  const bool merges = variation.isJoin(to);
  write(waiting, waiting.any, builder.getTrue());
  write(waiting, waiting.mask, merges ? builder.CreateOr(read(waiting, waiting.mask), mask) : mask);
  for (const auto [phi, slot] : llvm::zip(to->phis(), waiting.phis)) {
    Value* value = incoming(phi, from);
    write(waiting, slot, merges ? builder.CreateSelect(mask, value, read(waiting, slot)) : value);
  }
}

void GroupBuilder::expect(llvm::ArrayRef<BasicBlock*> blocks) {
  const auto newSlot = [&](llvm::Type* type) {
    const auto alignment = group.getParent()->getDataLayout().getPrefTypeAlign(type).value();
    return codegen::stackSlot(builder, type, static_cast<unsigned>(alignment));
  };
  for (const BasicBlock* block : blocks) {
    Arrivals& waiting = arrivals[block];
    waiting = {newSlot(builder.getInt1Ty()), newSlot(maskType), {}, schedule.isCold(block)};
    write(waiting, waiting.any, builder.getFalse());
    write(waiting, waiting.mask, llvm::Constant::getNullValue(maskType));
    for (const llvm::PHINode& phi : block->phis()) {
      waiting.phis.push_back(newSlot(widener.typeOf(&phi)));
      // Otherwise the value from an earlier round would seem to be needed.
      builder.CreateStore(llvm::PoisonValue::get(widener.typeOf(&phi)), waiting.phis.back());
    }
  }
}

void GroupBuilder::emitGathered(llvm::ArrayRef<BasicBlock*> blocks) {
  for (BasicBlock* block : blocks) {
    const Arrivals& waiting = arrivals.at(block);
    BasicBlock* done = codegen::newBlock(builder);
    BasicBlock* start = codegen::newBlock(builder);
    builder.CreateCondBr(read(waiting, waiting.any), start, done,
                         schedule.isCold(block) ? codegen::rarely(builder.getContext()) : nullptr);
    builder.SetInsertPoint(start);
    emitWithArrivals(block);
    continueAt(done);
  }
}

void GroupBuilder::emitWithArrivals(BasicBlock* block) {
  const Arrivals& waiting = arrivals.at(block);
  const bool isLoop = schedule.loops.isLoopHeader(block);
  BasicBlock* round = nullptr;
  if (isLoop) {
    expect(schedule[block].afterLoop);
    continueAt(round = codegen::newBlock(builder));
    write(waiting, waiting.any, builder.getFalse());
  }
  Value* mask = read(waiting, waiting.mask);
  for (const auto [phi, slot] : llvm::zip(block->phis(), waiting.phis))
    widener.define(&phi, read(waiting, slot), mask);
  emitBlock(block, mask);
  if (!isLoop)
    return;
  BasicBlock* after = codegen::newBlock(builder);
  BasicBlock* again = codegen::newBlock(builder);
  builder.CreateCondBr(read(waiting, waiting.any), again, after);
  builder.SetInsertPoint(again);
  if (variation.leaps(*schedule.loops.getLoopFor(block)))
    emitPause(Pause::Turn);
  builder.CreateBr(round);
  builder.SetInsertPoint(after);
  emitGathered(schedule[block].afterLoop);
}

} // namespace

llvm::Function* buildGroupFunction(llvm::Function& thread, const Schedule& schedule,
                                   const Variation& variation, unsigned axis, unsigned width) {
  llvm::LLVMContext& context = thread.getContext();
  llvm::SmallVector<llvm::Type*> parameters(thread.getFunctionType()->params());
  parameters.push_back(llvm::FixedVectorType::get(llvm::Type::getInt1Ty(context), width));
  parameters.push_back(llvm::PointerType::get(context, 0));
  auto* group =
      llvm::Function::Create(llvm::FunctionType::get(thread.getReturnType(), parameters, false),
                             llvm::GlobalValue::ExternalLinkage, "group", thread.getParent());
  group->setDoesNotThrow();
  group->setConvergent();
  group->addDereferenceableParamAttr(ContextPointer, sizeof(Context));
  GroupBuilder(*group, schedule, variation, width).build(thread, axis);
  return group;
}

} // namespace cujit::cpu::simd
