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

class BlockLoops {
public:
  BlockLoops(llvm::Function& entry, const simd::Plan& plan);

  void runThreads(llvm::Function& callee, bool keepsBlocksApart);
  void runPhases(const simd::Phases& phases);

private:
  /// `count` is at least one.
  void repeat(Value* count, unsigned step, llvm::function_ref<void(Value*)> body);
  void forEachBlock(Body body);
  void forEachRow(Body body);
  void forEachGroup(Body body);
  llvm::CallInst* call(llvm::Function& callee, codegen::Values more);
  Value* slot(llvm::Type* type, uint64_t count, unsigned alignment) {
    return codegen::stackSlot(builder, llvm::ArrayType::get(type, count), alignment);
  }

  llvm::Function& entry;
  const simd::Plan& plan;
  llvm::IRBuilder<> builder;
  std::array<Value*, 3> extents{};
  /// A ThreadEntry's, and then a group function's.
  llvm::SmallVector<Value*, 12> arguments;
};

BlockLoops::BlockLoops(llvm::Function& entry, const simd::Plan& plan)
    : entry(entry), plan(plan), builder(llvm::BasicBlock::Create(entry.getContext(), "", &entry)),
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

void BlockLoops::repeat(Value* count, unsigned step, llvm::function_ref<void(Value*)> body) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = codegen::newBlock(builder);
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* index = builder.CreatePHI(builder.getInt32Ty(), 2);
  body(index);
  Value* next = builder.CreateAdd(index, builder.getInt32(step), "", true, true);
  index->addIncoming(builder.getInt32(0), before);
  index->addIncoming(next, builder.GetInsertBlock());
  llvm::BasicBlock* done = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateICmpULT(next, count), loop, done);
  builder.SetInsertPoint(done);
}

void BlockLoops::forEachBlock(Body body) {
  repeat(entry.getArg(4), 1, [&](Value* index) {
    arguments[FirstBlockIndex + plan.axis] =
        builder.CreateAdd(entry.getArg(1 + plan.axis), index, "", true, true);
    body();
  });
}

void BlockLoops::forEachRow(Body body) {
  const unsigned outer = plan.axis == 2 ? 1 : 2;
  const unsigned inner = plan.axis == 0 ? 1 : 0;
  repeat(extents[outer], 1, [&](Value* outerIndex) {
    repeat(extents[inner], 1, [&](Value* innerIndex) {
      arguments[FirstThreadIndex + outer] = outerIndex;
      arguments[FirstThreadIndex + inner] = innerIndex;
      body();
    });
  });
}

void BlockLoops::forEachGroup(Body body) {
  repeat(extents[plan.axis], plan.width, [&](Value* first) {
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

void BlockLoops::runPhases(const simd::Phases& phases) {
  llvm::Type* word = builder.getInt32Ty();
  llvm::Type* byte = builder.getInt8Ty();
  Value* numbers = slot(word, maxGroups, 4);
  Value* saved = slot(byte, maxGroups * phases.savedBytes, simd::frameAlignment);
  Value* locals = slot(byte, maxGroups * phases.localBytes, simd::frameAlignment);
  Value* position = slot(word, 1, 4);
  Value* allDone = slot(word, 1, 4);
  const auto forEachNumber = [&](llvm::function_ref<void(Value * index, Value * number)> body) {
    builder.CreateStore(builder.getInt32(0), position);
    forEachRow([&] {
      forEachGroup([&] {
        Value* index = builder.CreateLoad(word, position);
        builder.CreateStore(builder.CreateNSWAdd(index, builder.getInt32(1)), position);
        body(index, builder.CreateGEP(word, numbers, index));
      });
    });
  };
  const auto runPhase = [&](Value* index, Value* number) {
    const auto partOf = [&](Value* all, uint64_t size) {
      return builder.CreateGEP(llvm::ArrayType::get(byte, size), all, index);
    };
    llvm::BasicBlock* next = codegen::newBlock(builder);
    llvm::BasicBlock* run = codegen::newBlock(builder);
    Value* phase = builder.CreateLoad(word, number);
    builder.CreateCondBr(builder.CreateICmpEQ(phase, builder.getInt32(simd::finishedPhase)), next,
                         run);
    builder.SetInsertPoint(run);
    phase = call(*phases.function,
                 {phase, partOf(saved, phases.savedBytes), partOf(locals, phases.localBytes)});
    builder.CreateStore(phase, number);
    builder.CreateStore(builder.CreateAnd(builder.CreateLoad(word, allDone), phase), allDone);
    builder.CreateBr(next);
    builder.SetInsertPoint(next);
  };
  const auto field = [&](simd::TallyField which) {
    return builder.CreateConstGEP1_32(word, arguments[simd::TallyPointer], which);
  };

  forEachBlock([&] {
    forEachNumber([&](Value*, Value* number) { builder.CreateStore(builder.getInt32(0), number); });
    llvm::BasicBlock* round = codegen::newBlock(builder);
    builder.CreateBr(round);
    builder.SetInsertPoint(round);
    for (const auto& [now, last] : {std::pair(simd::YesVotes, simd::LastYesVotes),
                                    std::pair(simd::AllVotes, simd::LastAllVotes)}) {
      builder.CreateStore(builder.CreateLoad(word, field(now)), field(last));
      builder.CreateStore(builder.getInt32(0), field(now));
    }
    builder.CreateStore(builder.getInt32(simd::finishedPhase), allDone);
    forEachNumber(runPhase);
    llvm::BasicBlock* done = codegen::newBlock(builder);
    builder.CreateCondBr(builder.CreateICmpEQ(builder.CreateLoad(word, allDone),
                                              builder.getInt32(simd::finishedPhase)),
                         done, round);
    builder.SetInsertPoint(done);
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
  if (traits.hasBarriers)
    loops.runPhases(simd::splitIntoPhases(*plan.group));
  else
    loops.runThreads(plan.group ? *plan.group : thread, traits.usesShared || traits.prints);
}

} // namespace cujit::cpu
