// The blocks, loops and live variables of a function's steps.
#pragma once

#include "frontend/bytecode.h"

namespace cujit::frontend {

struct FlowBlock {
  uint32_t firstStep;
  uint32_t endStep;
  llvm::SmallVector<BlockId, 2> successors;
  llvm::SmallVector<BlockId, 2> predecessors;
  /// As in Block.
  BlockId loopEnd = noIndex;
  /// The loopEnd of the innermost loop around the block.
  BlockId scopeEnd = noIndex;
  /// The variables that may be read before they are assigned again, in order.
  std::vector<uint32_t> live;
};

struct Flow {
  /// The reachable blocks, in the order that Function asks for.
  std::vector<FlowBlock> blocks;
  /// For each variable, the blocks that assign it, in order.
  std::vector<llvm::SmallVector<BlockId, 2>> assignments;

  bool isAssignedInLoop(uint32_t variable, BlockId header) const;
};

Flow analyseFlow(const Bytecode& bytecode);

} // namespace cujit::frontend
