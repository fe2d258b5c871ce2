#include "codegen/debug_steps.h"

#include "codegen/emit.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Module.h>

namespace cujit::codegen {
namespace {

using llvm::BasicBlock;

unsigned lineOf(const llvm::Instruction& inst) {
  return inst.getDebugLoc() ? inst.getDebugLoc().getLine() : 0;
}

/// The copies that a code generator makes for a phi have no line.
void replacePhis(BasicBlock& block) {
  llvm::IRBuilder<> builder(&*block.getFirstNonPHIIt());
  const llvm::DataLayout& layout = moduleOf(builder).getDataLayout();
  for (llvm::PHINode& phi : llvm::make_early_inc_range(block.phis())) {
    llvm::Type* type = phi.getType();
    llvm::Value* slot = stackSlot(builder, type, layout.getABITypeAlign(type).value());
    for (const auto [value, from] : llvm::zip(phi.incoming_values(), phi.blocks()))
      llvm::IRBuilder<>(from->getTerminator()).CreateStore(value, slot);
    phi.replaceAllUsesWith(builder.CreateLoad(type, slot));
    phi.eraseFromParent();
  }
}

/// A loop's header shares its row with the code before the loop. So the way back to it ends in a
/// jump that has the header's line.
void markReturnToHeader(BasicBlock& latch, const BasicBlock& header) {
  llvm::Instruction* jump = latch.getTerminator();
  const unsigned line = lineOf(header.front());
  if (lineOf(*jump) == 0 || lineOf(*jump) == line)
    return;
  latch.splitBasicBlock(jump);
  jump->setDebugLoc(
      llvm::DILocation::get(jump->getContext(), line, 0, jump->getDebugLoc()->getScope()));
}

/// The reloads that begin a block have no line either, and would count toward the row before. A
/// block that only jumps begins the right row first.
void anchor(BasicBlock& block) {
  const unsigned line = lineOf(block.front());
  const auto endsElsewhere = [&](const BasicBlock* other) {
    return lineOf(*other->getTerminator()) != line;
  };
  if (line != 0 && block.size() > 1 &&
      (endsElsewhere(block.getPrevNode()) || llvm::any_of(predecessors(&block), endsElsewhere)))
    block.splitBasicBlock(block.begin());
}

} // namespace

void shapeForStepping(llvm::Function& function) {
  const llvm::SmallVector<BasicBlock*> blocks(llvm::make_pointer_range(llvm::drop_begin(function)));
  for (BasicBlock* block : blocks)
    replacePhis(*block);
  llvm::SmallPtrSet<const BasicBlock*, 32> passed;
  for (BasicBlock* block : blocks) {
    passed.insert(block);
    if (const BasicBlock* next = block->getSingleSuccessor(); passed.contains(next))
      markReturnToHeader(*block, *next);
  }
  for (BasicBlock* block : blocks)
    anchor(*block);
}

} // namespace cujit::codegen
