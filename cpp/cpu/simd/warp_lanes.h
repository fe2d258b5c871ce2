// Warp operations for a group that is one whole warp.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cujit::cpu::simd {

class Widener;

bool isWarpOperation(const llvm::Instruction& inst);

bool canWidenWarpOperation(const llvm::CallInst& call);

class WarpLanes {
public:
  /// To be made at the start of the group function.
  WarpLanes(llvm::IRBuilderBase& builder, const Widener& widener);

  /// The lanes that take part are those that are active and named by the operation's own mask.
  llvm::Value* widen(llvm::CallInst& call, llvm::Value* active);

  /// Lanes that an operation named in vain must be on their way out. This fails the launch if one
  /// of them turns up to wait somewhere else.
  void requireNoneAwaited(llvm::Value* active);

private:
  void noteAwaited(llvm::CallInst& call, llvm::Value* active);

  llvm::IRBuilderBase& builder;
  const Widener& widener;
  llvm::Value* awaitedLanes;
  llvm::Value* awaitingSite;
};

} // namespace cujit::cpu::simd
