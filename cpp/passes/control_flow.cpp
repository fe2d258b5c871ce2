#include "passes/control_flow.h"

#include "support/error.h"

namespace cujit::passes {
namespace {

std::vector<uint32_t> reversePostorder(const Graph& successors, uint32_t root) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(successors.size());
  std::vector<std::pair<uint32_t, size_t>> path{{root, successors[root].size()}};
  seen[root] = true;
  while (!path.empty()) {
    auto& [node, remaining] = path.back();
    if (remaining == 0) {
      order.push_back(node);
      path.pop_back();
    } else if (const uint32_t next = successors[node][--remaining]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, successors[next].size());
    }
  }
  std::ranges::reverse(order);
  return order;
}

} // namespace

// Cooper, Harvey and Kennedy's iteration.
DominatorTree::DominatorTree(const Graph& successors, uint32_t root)
    : order(reversePostorder(successors, root)), rank(successors.size(), unreachable),
      parent(successors.size(), unreachable) {
  for (const auto [position, node] : llvm::enumerate(order))
    rank[node] = static_cast<uint32_t>(position);
  // Latest first, so that a node with many predecessors climbs the tree only once.
  Graph predecessors(successors.size());
  for (const uint32_t node : llvm::reverse(order))
    for (const uint32_t next : successors[node])
      predecessors[next].push_back(node);
  parent[root] = root;
  for (bool hasChanged = true; hasChanged;) {
    hasChanged = false;
    for (const uint32_t node : llvm::drop_begin(order)) {
      uint32_t above = unreachable;
      for (const uint32_t previous : predecessors[node])
        if (parent[previous] != unreachable)
          above = above == unreachable ? previous : commonAncestor(above, previous);
      hasChanged |= std::exchange(parent[node], above) != above;
    }
  }
}

uint32_t DominatorTree::commonAncestor(uint32_t first, uint32_t second) const {
  while (first != second) {
    uint32_t& later = rank[first] > rank[second] ? first : second;
    later = parent[later];
  }
  return first;
}

ControlFlow::ControlFlow(const Function& function) : nodes(function.blockCount()) {
  arrange(function);
  for (Block* block : blocks)
    for (const Block* next : block->successors())
      nodes[next->id].predecessors.push_back(block);
  for (const Block* block : blocks)
    for (const auto [position, from] : llvm::enumerate(block->insts.front()->blocks))
      if (block->insts.front()->is(Op::Phi))
        nodes[from->id].operand = static_cast<uint32_t>(position);
  for (Block* block : llvm::reverse(blocks))
    findLoop(block);
  for (Block* block : blocks)
    for (Loop* loop = of(block).loop; loop; loop = loop->parent)
      loop->blocks.push_back(block);
}

void ControlFlow::arrange(const Function& function) {
  Graph successors(function.blockCount());
  std::vector<Block*> byId(function.blockCount());
  for (Block* block : function.blocks) {
    byId[block->id] = block;
    for (const Block* next : block->successors())
      successors[block->id].push_back(next->id);
  }
  const DominatorTree tree(successors, function.blocks.front()->id);
  for (const uint32_t id : llvm::reverse(tree.order)) {
    nodes[id].size += 1;
    if (tree.parent[id] != id)
      nodes[tree.parent[id]].size += nodes[id].size;
  }
  blocks.resize(tree.order.size());
  std::vector<uint32_t> nextChild(nodes.size());
  for (const uint32_t id : tree.order) {
    Node& node = nodes[id];
    if (const uint32_t above = tree.parent[id]; above != id) {
      node.dominator = byId[above];
      node.position = std::exchange(nextChild[above], nextChild[above] + node.size);
    }
    nextChild[id] = node.position + 1;
    blocks[node.position] = byId[id];
  }
}

void ControlFlow::findLoop(Block* header) {
  llvm::SmallVector<Block*> pending;
  for (Block* previous : predecessors(header))
    if (isBackEdge(previous, header))
      pending.push_back(previous);
  if (pending.empty())
    return;
  Loop* loop = &allLoops.emplace_back(Loop{.header = header});
  nodes[header->id].loop = loop;
  while (!pending.empty()) {
    Block* block = pending.pop_back_val();
    CUJIT_ASSERT(dominates(header, block), "a loop has two entries");
    Loop* inner = of(block).loop;
    if (!inner) {
      nodes[block->id].loop = loop;
      llvm::append_range(pending, predecessors(block));
      continue;
    }
    while (inner->parent)
      inner = inner->parent;
    if (inner != loop) {
      inner->parent = loop;
      loop->isInnermost = false;
      llvm::append_range(pending, predecessors(inner->header));
    }
  }
}

bool ControlFlow::contains(const Loop& loop, const Block* block) const {
  const Loop* around = loopOf(block);
  while (around && around != &loop)
    around = around->parent;
  return around != nullptr;
}

llvm::ArrayRef<Inst*> phisOf(const Block* block) {
  return llvm::ArrayRef(block->insts).take_while([](Inst* inst) { return inst->is(Op::Phi); });
}

Inst* ControlFlow::incomingValue(const Inst& phi, const Block* from) const {
  if (const uint32_t likely = of(from).operand;
      likely < phi.blocks.size() && phi.blocks[likely] == from)
    return phi.operands[likely];
  const auto* found = llvm::find(phi.blocks, from);
  CUJIT_ASSERT(found != phi.blocks.end(), "a phi has no operand for one of its edges");
  return phi.operands[found - phi.blocks.begin()];
}

std::vector<uint32_t> countUses(const Function& function) {
  std::vector<uint32_t> uses(function.instCount());
  forEachInst(function, [&](const Inst& inst) {
    for (const Inst* operand : inst.operands)
      ++uses[operand->id];
  });
  return uses;
}

size_t sizeOf(const Function& function) {
  size_t size = 0;
  for (const Block* block : function.blocks)
    size += block->insts.size();
  return size;
}

size_t sizeOf(const ir::Module& module) {
  size_t size = 0;
  for (const auto& function : module.functions)
    size += function ? sizeOf(*function) : 0;
  return size;
}

} // namespace cujit::passes
