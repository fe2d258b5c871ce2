// How each value of a thread differs between the lanes of a group.
#pragma once

#include "cpu/simd/schedule.h"

#include <llvm/ADT/DenseSet.h>

#include <optional>

namespace cujit::cpu::simd {

class Variation {
public:
  /// `sources` go up by one from lane to lane, and nothing else differs at the start.
  Variation(const Schedule& schedule, llvm::ArrayRef<const llvm::Value*> sources);

  bool varies(const llvm::Value* value) const { return varying.contains(value); }

  /// Lanes may come to this block by different edges, or in different rounds of a loop.
  bool isJoin(const llvm::BasicBlock* block) const {
    return joins.contains(block) || schedule.isCold(block);
  }

  /// Lanes that have parted may have to wait for each other before they meet again: some at a
  /// barrier while others still have work to do, or at different warp operations.
  bool partsWaitForEachOther() const { return partsWait; }

  /// The likely step from one lane's value to the next one's. It is a guess, to be confirmed when
  /// the code runs, unless the value does not vary.
  std::optional<int64_t> strideOf(const llvm::Value* value) const;

  /// Whether the instruction's stride is right whenever those of its operands are. An extension
  /// also needs its operand not to wrap.
  bool isLinear(const llvm::Instruction& inst) const;

  /// A division or remainder that takes a flat index apart. One scalar division serves a group
  /// that lies within one row.
  bool isRowSplit(const llvm::Instruction& inst) const;

  /// Whether the next groups will soon make the same access a little further on.
  bool isStreamed(const llvm::Instruction& access) const;

  /// Whether each round of the loop takes a group far on through memory, as a grid stride does.
  bool leaps(const llvm::Loop& loop) const;

  /// Whether lanes may leave the loop in different rounds.
  bool isRagged(const llvm::Loop& loop) const;

private:
  void markVarying(const llvm::Value* value);
  void findJoins(const llvm::BasicBlock* branching);
  void guessStrides();
  std::optional<int64_t> guessStride(const llvm::Instruction& inst) const;
  std::optional<int64_t> commonStride(const llvm::Instruction& inst, unsigned firstOperand) const;

  const Schedule& schedule;
  llvm::DenseSet<const llvm::Value*> varying;
  std::vector<const llvm::Value*> pending;
  llvm::DenseSet<const llvm::BasicBlock*> joins;
  llvm::DenseMap<const llvm::Value*, int64_t> strides;
  /// Values that are known to have no stride, rather than not yet looked at.
  llvm::DenseSet<const llvm::Value*> irregular;
  bool partsWait = false;
};

/// Whether each lane has to perform the instruction for itself, even with equal operands.
bool isPerLane(const llvm::Instruction& inst);

} // namespace cujit::cpu::simd
