#include "codegen/failure_paths.h"

namespace cujit::codegen {

std::vector<bool> findFailurePaths(const ir::Function& function) {
  std::vector<llvm::SmallVector<const ir::Block*, 2>> predecessors(function.blockCount());
  std::vector<size_t> waysOut(function.blockCount());
  std::vector<const ir::Block*> pending;
  for (const ir::Block* block : function.blocks) {
    waysOut[block->id] = block->successors().size();
    for (const ir::Block* successor : block->successors())
      predecessors[successor->id].push_back(block);
    if (block->terminator()->is(ir::Op::Abort))
      pending.push_back(block);
  }
  std::vector<bool> fails(function.blockCount());
  while (!pending.empty()) {
    const ir::Block* block = pending.back();
    pending.pop_back();
    fails[block->id] = true;
    for (const ir::Block* predecessor : predecessors[block->id]) {
      if (--waysOut[predecessor->id] == 0)
        pending.push_back(predecessor);
    }
  }
  return fails;
}

} // namespace cujit::codegen
