// Which values and branches differ between the logical threads of one tile.
#pragma once

#include "passes/control_flow.h"

namespace cujit::passes {

/// One bit for each of the tile's two ranks along which a value varies.
using Variation = uint8_t;
constexpr Variation alongBoth = 3;

/// Code that a tile's threads cannot run in step. The only way in is the terminator of `entry`, and
/// the only way out leads to `exit`.
struct DivergentRegion {
  const Block* entry;
  const Block* exit;
  std::vector<Block*> blocks;
};

class Divergence {
public:
  /// The function has one Return. `coordinates` has the variation of each parameter.
  Divergence(const Function& thread, llvm::ArrayRef<Variation> coordinates);

  /// False if some loop has no way out, or if threads may loop different numbers of times.
  bool canRunInStep() const { return isValid; }
  Variation of(const Inst* value) const { return variations[value->id]; }
  bool isInRegion(const Block* block) const { return regionBlocks[block->id]; }
  const DivergentRegion* regionAfter(const Block* entry) const;

  const ControlFlow flow;

private:
  bool propagate(const Block& block);
  void addRegion(const Block* branching);
  std::vector<bool> blocksBetween(const Block* entry, const Block* exit) const;

  std::vector<const Block*> blocksById;
  DominatorTree postDominators;
  std::vector<Variation> variations;
  std::vector<bool> regionBlocks;
  llvm::DenseMap<const Block*, DivergentRegion> regions;
  bool isValid = true;
};

} // namespace cujit::passes
