#include "cpu/ticks.h"

#include "codegen/emit.h"
#include "cpu/abi.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace cujit::cpu {
namespace {

constexpr uint32_t roundsPerTick = 4096;

} // namespace

void insertTicks(llvm::Function& function, IsShortLoop isShort) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> backEdges;
  llvm::FindFunctionBackedges(function, backEdges);
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> headers;
  for (const auto& [latch, header] : backEdges) {
    if (!isShort(*header))
      headers.insert(header);
  }
  if (headers.empty())
    return;

  llvm::IRBuilder<> builder(function.getEntryBlock().getTerminator());
  llvm::AllocaInst* counter = codegen::stackSlot(builder, builder.getInt32Ty(), 4);
  builder.CreateStore(builder.getInt32(roundsPerTick), counter);
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    if (!headers.contains(&block))
      continue;
    const auto start = block.getFirstInsertionPt();
    builder.SetInsertPoint(&*start);
    llvm::Value* left =
        builder.CreateSub(builder.CreateLoad(builder.getInt32Ty(), counter), builder.getInt32(1));
    builder.CreateStore(left, counter);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder.CreateIsNull(left), start, false,
                                                           codegen::rarely(builder.getContext())));
    codegen::callExternal(builder, symbols::tick, builder.getVoidTy(), {})
        ->addFnAttr(llvm::Attribute::Cold);
    builder.CreateStore(builder.getInt32(roundsPerTick), counter);
  }
  // The copies for a phi have no line, and would make a debugger's `next` stop twice.
  if (const llvm::DISubprogram* described = function.getSubprogram();
      described && !described->isOptimized())
    return;
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(counter, dominators);
}

} // namespace cujit::cpu
