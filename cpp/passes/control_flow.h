// The shape of a function's control flow: order, dominators and loops.
#pragma once

#include "ir/ir.h"

#include <deque>

namespace cujit::passes {

using ir::Block;
using ir::Function;
using ir::Inst;
using ir::Insts;
using ir::Op;

/// For each node, the nodes that it has an edge to.
using Graph = std::vector<llvm::SmallVector<uint32_t, 2>>;

struct DominatorTree {
  static constexpr uint32_t unreachable = ~0U;

  DominatorTree(const Graph& successors, uint32_t root);
  uint32_t commonAncestor(uint32_t first, uint32_t second) const;

  /// The reachable nodes in reverse postorder.
  std::vector<uint32_t> order;
  /// Each node's place in `order`.
  std::vector<uint32_t> rank;
  std::vector<uint32_t> parent;
};

struct Loop {
  Block* header = nullptr;
  Loop* parent = nullptr;
  /// The header first, and those of inner loops included.
  std::vector<Block*> blocks;
  bool isInnermost = true;
};

class ControlFlow {
public:
  explicit ControlFlow(const Function& function);

  /// The reachable blocks. Each is followed by all that it dominates, and only a loop's back edges
  /// lead backwards.
  llvm::ArrayRef<Block*> order() const { return blocks; }
  llvm::ArrayRef<Block*> predecessors(const Block* block) const { return of(block).predecessors; }
  Block* dominator(const Block* block) const { return of(block).dominator; }
  bool isReachable(const Block* block) const { return of(block).size != 0; }
  bool dominates(const Block* above, const Block* below) const {
    return of(below).position - of(above).position < of(above).size;
  }
  bool isBackEdge(const Block* from, const Block* to) const {
    return of(from).position >= of(to).position;
  }

  /// The operand that a phi takes on the edge from a block.
  Inst* incomingValue(const Inst& phi, const Block* from) const;

  /// Inner loops come before the loops around them.
  const std::deque<Loop>& loops() const { return allLoops; }
  /// The innermost loop around the block, if any.
  const Loop* loopOf(const Block* block) const { return block ? of(block).loop : nullptr; }
  bool isHeader(const Block* block) const {
    return of(block).loop != nullptr && of(block).loop->header == block;
  }
  bool contains(const Loop& loop, const Block* block) const;

private:
  struct Node {
    llvm::SmallVector<Block*, 2> predecessors;
    Block* dominator = nullptr;
    Loop* loop = nullptr;
    uint32_t position = 0;
    /// Its likely place among the operands of its successor's phis.
    uint32_t operand = 0;
    /// How many blocks it dominates, itself included.
    uint32_t size = 0;
  };

  const Node& of(const Block* block) const { return nodes[block->id]; }
  void arrange(const Function& function);
  void findLoop(Block* header);

  std::vector<Node> nodes;
  std::vector<Block*> blocks;
  std::deque<Loop> allLoops;
};

llvm::ArrayRef<Inst*> phisOf(const Block* block);

template <typename Visit>
void forEachInst(const Function& function, Visit visit) {
  for (const Block* block : function.blocks)
    for (Inst* inst : block->insts)
      visit(*inst);
}

/// For each instruction, how many operands name it.
std::vector<uint32_t> countUses(const Function& function);

size_t sizeOf(const Function& function);
size_t sizeOf(const ir::Module& module);

} // namespace cujit::passes
