// The two ways in which passes change code. The IR has no use lists, so both walk a whole function
// once: replaceInsts where the blocks stay as they are, and Copier where they do not.
#pragma once

#include "ir/builder.h"
#include "passes/control_flow.h"

#include <functional>

namespace cujit::passes {

using ir::Builder;
using FunctionPointer = std::unique_ptr<Function>;

/// What to give back for an instruction that has no value and is to go.
inline Inst* dropped(const Builder& builder) { return builder.zero(Scalar::Void); }

/// Offers each instruction, with its operands up to date and the builder just before it. A result
/// other than null takes its place. Returns how many were replaced.
unsigned replaceInsts(Function& function, llvm::function_ref<Inst*(Builder&, Inst&)> replace);

/// A way into a block: a copied block that has no terminator yet, and the values for the phis.
struct Edge {
  Block* from;
  Insts values;
  Location location;
};

/// Continues where the edges meet, and gives the merged values.
Insts joinEdges(Builder& builder, llvm::ArrayRef<Edge> edges);

/// Continues on the side where the condition holds, and gives the other side, still open.
Block* continueIf(Builder& builder, Inst* condition);

/// Builds `if (condition) fill()`.
void emitIf(Builder& builder, Inst* condition, llvm::function_ref<void()> fill);

/// Builds `for (i = start; i < end; i += step) fill(i)`, where no step may overflow.
void emitFor(Builder& builder, Inst* start, Inst* end, Inst* step,
             llvm::function_ref<void(Inst*)> fill);

/// Starts a loop at the builder's place, and continues in its header.
struct NewLoop {
  NewLoop(Builder& builder, llvm::ArrayRef<Inst*> initialValues);
  /// Ends the builder's block with a back edge.
  void repeat(Builder& builder, llvm::ArrayRef<Inst*> nextValues);

  Block* header;
  Insts phis;
};

/// Copies blocks through a builder. On the way constant branches fold, unreachable blocks vanish
/// and straight runs of blocks fuse. Each target of a copied branch has no other predecessor.
class Copier {
public:
  /// Gives the copy of an instruction, or null to have it copied as it is. Phis are not offered.
  using Hook = std::function<Inst*(Copier&, const Inst&)>;

  Copier(const Function& source, const ControlFlow& flow, Builder& builder, Hook hook = nullptr);

  Inst* operator[](const Inst* value) const;
  Insts operator[](llvm::ArrayRef<Inst*> values) const;
  void map(const Inst* value, Inst* copy) { copies[value->id] = copy; }

  /// The entry continues the builder's block.
  void copyBody();
  /// Copies those of the blocks that an edge has reached.
  void copyBlocks(llvm::ArrayRef<Block*> blocks);
  /// Everything but the phis.
  void copyContents(const Block* block);
  void copy(const Inst& inst);
  /// Copies a non-terminator without asking the hook.
  Inst* duplicate(const Inst& inst);

  /// Joins the edges that have reached the block, if any. Unless `asLoop`, back edges to it will
  /// wait for the next arrival.
  bool arrive(const Block* block, bool asLoop);
  /// Leaves the builder's block along the source's edge.
  void follow(const Block* from, const Block* to);
  std::vector<Edge> takeEdges(const Block* block) { return std::move(waiting[block->id]); }
  void addEdge(const Block* to, Edge edge);

  const ControlFlow& flow;
  Builder& builder;

private:
  void copyBranch(const Inst& branch);
  void closeLoop(const Block* header);

  Hook hook;
  /// A debugger stops at lines that only jump, such as `break`.
  bool keepsJumps;
  std::vector<Inst*> copies;
  std::vector<std::vector<Edge>> waiting;
  std::vector<std::optional<NewLoop>> openLoops;
};

/// A function like `source`, without parameters, whose body `fill` builds from the entry on.
FunctionPointer buildLike(const Function& source, llvm::function_ref<void(Builder&)> fill);

FunctionPointer copyFunction(const Function& source, Copier::Hook hook = nullptr);

} // namespace cujit::passes
