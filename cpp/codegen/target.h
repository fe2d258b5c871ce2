// What differs between the GPU and the CPU. All else is lowered once, in this folder.
#pragma once

#include "ir/ir.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace cujit::codegen {

using Builder = llvm::IRBuilderBase;
using Values = llvm::ArrayRef<llvm::Value*>;
/// What an instruction yields: nothing, its value, or one value for each of `detail->results`.
using Results = llvm::SmallVector<llvm::Value*, 2>;

class Target {
public:
  virtual ~Target() = default;

  /// Trailing parameters that a defined function takes, and passes on to those it calls.
  virtual llvm::SmallVector<llvm::Type*> contextTypes(llvm::LLVMContext&, bool isRoot) const = 0;

  /// Called at the start of each body, with that function's trailing parameters. If the root has
  /// none, this adds what it is to pass on.
  virtual void beginFunction(Builder&, const ir::Function&,
                             llvm::SmallVectorImpl<llvm::Value*>& context) = 0;
  /// Called in each block, after its phis.
  virtual void beginBlock(Builder&, const ir::Block&) {}
  /// Called once for each local buffer, at the start of the function that uses it.
  virtual void beginLocalBuffer(Builder&, llvm::Value* /*address*/, const ir::Buffer&) {}

  /// Sees every instruction but phis and terminators first, and returns nothing to leave it to
  /// the common lowering. There is no common lowering of Special, Math, Barrier, Warp, GridSync,
  /// Fence, Sleep, Print, Breakpoint, InlinePtx, and the Address of anything but a local buffer.
  virtual std::optional<Results> lower(Builder&, const ir::Inst&, Values operands) = 0;

  /// The form in which `lineinfo` is emitted.
  virtual llvm::DICompileUnit::DebugEmissionKind lineTables() const = 0;
  /// The current function's threadIdx and then blockIdx, unless the debugger knows them itself.
  virtual Values threadAndBlock() const { return {}; }

  /// Ends the thread in a function that has no status to return.
  virtual void exitThread(Builder&) = 0;

  /// The threads for which an Atomic has to be indivisible.
  virtual llvm::SyncScope::ID atomicScope(llvm::LLVMContext&, const ir::Inst& atomic) const = 0;
};

} // namespace cujit::codegen
