// The order in which a group of lanes visits a thread's blocks: each block once for each round of
// its loop, with all the lanes that want it, and after every block that can lead to it.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace cujit::cpu::simd {

/// The function must be reducible and in LLVM's simplified and loop-closed form.
class Schedule {
public:
  /// Blocks nest under their dominators, so a value is still computed before all of its uses.
  struct Node {
    /// Blocks that only this one leads to. They run straight from its branch.
    llvm::SmallVector<llvm::BasicBlock*, 2> direct;
    /// Blocks where lanes gather. They run after the direct ones.
    llvm::SmallVector<llvm::BasicBlock*, 2> gathering;
    /// For a loop's header, the blocks that run once the loop has ended for all lanes.
    llvm::SmallVector<llvm::BasicBlock*, 2> afterLoop;
    unsigned position = 0;
    /// For a loop's header, the position of the last block that runs within the loop.
    unsigned loopEnd = 0;
  };

  explicit Schedule(llvm::Function& function);

  llvm::ArrayRef<llvm::BasicBlock*> order() const { return blocks; }
  const Node& operator[](const llvm::BasicBlock* block) const { return nodes.find(block)->second; }

  /// The block only returns, so lanes that go there are simply dropped. It has no Node.
  static bool isEnd(const llvm::BasicBlock* block);
  /// The block is on the way to an error, and leads to no other kind of block.
  bool isCold(const llvm::BasicBlock* block) const { return cold.contains(block); }

  const llvm::DominatorTree dominators;
  const llvm::LoopInfo loops;

private:
  void findCold(llvm::ArrayRef<llvm::BasicBlock*> topological);
  void attach(llvm::BasicBlock* block);
  void number(llvm::BasicBlock* block);

  llvm::DenseMap<const llvm::BasicBlock*, Node> nodes;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> cold;
  std::vector<llvm::BasicBlock*> blocks;
};

bool isBarrier(const llvm::Instruction& inst);

/// Removes assumptions, lifetimes and the like, which speak of one thread or one call.
void removeHints(llvm::Function& function);

} // namespace cujit::cpu::simd
