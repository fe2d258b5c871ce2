#include "cpu/block_loops.h"

#include "codegen/emit.h"
#include "codegen/registers.h"
#include "cpu/cpu_target.h"
#include "cpu/simd/phases.h"

#include <llvm/IR/Module.h>

namespace cujit::cpu {
namespace {

using llvm::Value;
using Body = llvm::function_ref<void()>;

constexpr unsigned maxGroups = 1024;
constexpr unsigned groupsPerBatch = 128;
constexpr auto turnBit = static_cast<uint32_t>(simd::Pause::Turn);

class BlockLoops {
public:
  BlockLoops(llvm::Function& entry, const simd::Plan& plan);

  void runThreads(llvm::Function& callee, bool keepsBlocksApart);
  void runPhases(const simd::Phases& phases, bool keepsBlocksApart);

private:
  /// What the groups under way keep between phases, each at its own index.
  struct Frames {
    const simd::Phases& phases;
    Value* numbers;
    Value* saved;
    Value* locals;
    Value* position;
    /// The bits of all unfinished groups' phase numbers together. Zero if there are none.
    Value* outlook;
  };

  Value* blocksPerBatch();
  void runBatch(const Frames& frames);
  void forEachFrame(const Frames& frames, llvm::function_ref<void(Value*)> body);
  void advanceGroup(const Frames& frames, Value* index, Value* turnsOnly);
  Value* hasBit(Value* word, uint32_t bit) {
    return builder.CreateIsNotNull(builder.CreateAnd(word, bit));
  }
  /// `count` is at least one.
  void repeat(Value* count, Value* step, llvm::function_ref<void(Value*)> body);
  void forEachBlock(Body body);
  void forEachRow(Body body);
  void forEachGroup(Body body);
  llvm::CallInst* call(llvm::Function& callee, codegen::Values more);
  Value* slot(llvm::Type* type, uint64_t count, unsigned alignment) {
    return codegen::stackSlot(builder, llvm::ArrayType::get(type, count), alignment);
  }

  const simd::Plan& plan;
  llvm::IRBuilder<> builder;
  Value* firstBlock;
  Value* blockCount;
  std::array<Value*, 3> extents{};
  /// A ThreadEntry's, and then a group function's.
  llvm::SmallVector<Value*, 12> arguments;
};

BlockLoops::BlockLoops(llvm::Function& entry, const simd::Plan& plan)
    : plan(plan), builder(llvm::BasicBlock::Create(entry.getContext(), "", &entry)),
      firstBlock(entry.getArg(1 + plan.axis)), blockCount(entry.getArg(4)),
      arguments(plan.group ? simd::TallyPointer + 1 : ContextParameterCount) {
  arguments[ContextPointer] = entry.getArg(0);
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    arguments[FirstBlockIndex + dimension] = entry.getArg(1 + dimension);
    extents[dimension] =
        readLaunchRegister(builder, entry.getArg(0),
                           static_cast<ir::SpecialRegister>(
                               static_cast<unsigned>(ir::SpecialRegister::BlockDimX) + dimension));
  }
  if (plan.group)
    arguments[simd::TallyPointer] = slot(builder.getInt32Ty(), simd::TallyFieldCount, 8);
}

void BlockLoops::repeat(Value* count, Value* step, llvm::function_ref<void(Value*)> body) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = codegen::newBlock(builder);
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* index = builder.CreatePHI(builder.getInt32Ty(), 2);
  body(index);
  Value* next = builder.CreateAdd(index, step, "", true, true);
  index->addIncoming(builder.getInt32(0), before);
  index->addIncoming(next, builder.GetInsertBlock());
  llvm::BasicBlock* done = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateICmpULT(next, count), loop, done);
  builder.SetInsertPoint(done);
}

void BlockLoops::forEachBlock(Body body) {
  repeat(blockCount, builder.getInt32(1), [&](Value* index) {
    arguments[FirstBlockIndex + plan.axis] = builder.CreateAdd(firstBlock, index, "", true, true);
    body();
  });
}

void BlockLoops::forEachRow(Body body) {
  const unsigned outer = plan.axis == 2 ? 1 : 2;
  const unsigned inner = plan.axis == 0 ? 1 : 0;
  repeat(extents[outer], builder.getInt32(1), [&](Value* outerIndex) {
    repeat(extents[inner], builder.getInt32(1), [&](Value* innerIndex) {
      arguments[FirstThreadIndex + outer] = outerIndex;
      arguments[FirstThreadIndex + inner] = innerIndex;
      body();
    });
  });
}

void BlockLoops::forEachGroup(Body body) {
  repeat(extents[plan.axis], builder.getInt32(plan.width), [&](Value* first) {
    arguments[FirstThreadIndex + plan.axis] = first;
    if (plan.group) {
      Value* left =
          builder.CreateVectorSplat(plan.width, builder.CreateSub(extents[plan.axis], first));
      arguments[simd::ActiveLanes] =
          builder.CreateICmpSLT(builder.CreateStepVector(left->getType()), left);
    }
    body();
  });
}

llvm::CallInst* BlockLoops::call(llvm::Function& callee, codegen::Values more) {
  callee.setLinkage(llvm::GlobalValue::InternalLinkage);
  callee.addFnAttr(llvm::Attribute::AlwaysInline);
  llvm::SmallVector<Value*, 12> all = arguments;
  llvm::append_range(all, more);
  return builder.CreateCall(&callee, all);
}

void BlockLoops::runThreads(llvm::Function& callee, bool keepsBlocksApart) {
  const auto runRow = [&] { forEachGroup([&] { call(callee, {}); }); };
  // Otherwise one row of threads goes through all the blocks, and so straight through memory.
  if (keepsBlocksApart)
    forEachBlock([&] { forEachRow(runRow); });
  else
    forEachRow([&] { forEachBlock(runRow); });
  builder.CreateRetVoid();
}

/// Blocks that share nothing take their turns together, as many as keep their state in the cache.
Value* BlockLoops::blocksPerBatch() {
  Value* groups = builder.getInt32(1);
  for (const auto [axis, extent] : llvm::enumerate(extents)) {
    const unsigned width = axis == plan.axis ? plan.width : 1;
    Value* roundedUp = builder.CreateAdd(extent, builder.getInt32(width - 1));
    groups = builder.CreateMul(groups, builder.CreateUDiv(roundedUp, builder.getInt32(width)));
  }
  return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax,
                                       builder.CreateUDiv(builder.getInt32(groupsPerBatch), groups),
                                       builder.getInt32(1));
}

void BlockLoops::forEachFrame(const Frames& frames, llvm::function_ref<void(Value*)> body) {
  builder.CreateStore(builder.getInt32(0), frames.position);
  forEachBlock([&] {
    forEachRow([&] {
      forEachGroup([&] {
        Value* index = builder.CreateLoad(builder.getInt32Ty(), frames.position);
        builder.CreateStore(builder.CreateNSWAdd(index, builder.getInt32(1)), frames.position);
        body(index);
      });
    });
  });
}

/// Groups that are at a barrier stay there while `turnsOnly` holds.
void BlockLoops::advanceGroup(const Frames& frames, Value* index, Value* turnsOnly) {
  const auto partOf = [&](Value* all, uint64_t size) {
    return builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), size), all, index);
  };
  Value* number = partOf(frames.numbers, sizeof(uint32_t));
  Value* phase = builder.CreateLoad(builder.getInt32Ty(), number);
  llvm::BasicBlock* next = codegen::newBlock(builder);
  llvm::BasicBlock* run = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateSelect(turnsOnly, hasBit(phase, turnBit),
                                            builder.CreateNot(hasBit(phase, simd::finishedPhase))),
                       run, next);
  builder.SetInsertPoint(run);
  builder.CreateStore(
      call(*frames.phases.function, {phase, partOf(frames.saved, frames.phases.savedBytes),
                                     partOf(frames.locals, frames.phases.localBytes)}),
      number);
  builder.CreateBr(next);
  builder.SetInsertPoint(next);
  Value* left =
      builder.CreateXor(builder.CreateLoad(builder.getInt32Ty(), number), simd::finishedPhase);
  builder.CreateStore(
      builder.CreateOr(builder.CreateLoad(builder.getInt32Ty(), frames.outlook), left),
      frames.outlook);
}

void BlockLoops::runBatch(const Frames& frames) {
  llvm::Type* word = builder.getInt32Ty();
  Value* zero = builder.getInt32(0);
  forEachFrame(frames, [&](Value* index) {
    builder.CreateStore(zero, builder.CreateGEP(word, frames.numbers, index));
  });
  builder.CreateStore(zero, frames.outlook);
  llvm::BasicBlock* round = codegen::newBlock(builder);
  builder.CreateBr(round);
  builder.SetInsertPoint(round);
  Value* turnsOnly = hasBit(builder.CreateLoad(word, frames.outlook), turnBit);
  builder.CreateStore(zero, frames.outlook);
  const auto field = [&](simd::TallyField which) {
    return builder.CreateConstGEP1_32(word, arguments[simd::TallyPointer], which);
  };
  for (const auto& [now, last] : {std::pair(simd::YesVotes, simd::LastYesVotes),
                                  std::pair(simd::AllVotes, simd::LastAllVotes)}) {
    Value* votes = builder.CreateLoad(word, field(now));
    builder.CreateStore(votes, field(last));
    builder.CreateStore(builder.CreateSelect(turnsOnly, votes, zero), field(now));
  }
  forEachFrame(frames, [&](Value* index) { advanceGroup(frames, index, turnsOnly); });
  llvm::BasicBlock* done = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateIsNull(builder.CreateLoad(word, frames.outlook)), done, round);
  builder.SetInsertPoint(done);
}

void BlockLoops::runPhases(const simd::Phases& phases, bool keepsBlocksApart) {
  llvm::Type* word = builder.getInt32Ty();
  const Frames frames{
      .phases = phases,
      .numbers = slot(word, maxGroups, 4),
      .saved = slot(builder.getInt8Ty(), maxGroups * phases.savedBytes, simd::frameAlignment),
      .locals = slot(builder.getInt8Ty(), maxGroups * phases.localBytes, simd::frameAlignment),
      .position = slot(word, 1, 4),
      .outlook = slot(word, 1, 4)};
  Value* batch = keepsBlocksApart ? builder.getInt32(1) : blocksPerBatch();
  Value* start = firstBlock;
  Value* total = blockCount;
  repeat(total, batch, [&](Value* done) {
    firstBlock = builder.CreateAdd(start, done);
    blockCount = keepsBlocksApart ? batch
                                  : builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, batch,
                                                                  builder.CreateSub(total, done));
    runBatch(frames);
  });
  builder.CreateRetVoid();
}

} // namespace

void addBlocksEntry(llvm::Function& thread, const simd::Plan& plan, const Traits& traits) {
  const llvm::ArrayRef<llvm::Type*> parameters = thread.getFunctionType()->params().take_front(5);
  auto* entry = llvm::Function::Create(
      llvm::FunctionType::get(thread.getReturnType(), parameters, false),
      llvm::GlobalValue::ExternalLinkage, symbols::blocksEntry, thread.getParent());
  entry->setDoesNotThrow();
  entry->addDereferenceableParamAttr(ContextPointer, sizeof(Context));
  BlockLoops loops(*entry, plan);
  if (plan.group && simd::pauses(*plan.group))
    loops.runPhases(simd::splitIntoPhases(*plan.group), traits.usesShared || traits.hasBarriers);
  else
    loops.runThreads(plan.group ? *plan.group : thread,
                     traits.usesShared || traits.prints || plan.scatters);
}

} // namespace cujit::cpu
