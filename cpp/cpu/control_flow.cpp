#include "cpu/control_flow.h"

#include "codegen/emit.h"
#include "codegen/failure_paths.h"
#include "codegen/memory.h"

#include <llvm/ADT/GraphTraits.h>
#include <llvm/ADT/SCCIterator.h>

template <>
struct llvm::GraphTraits<const cujit::ir::Block*> {
  using NodeRef = const cujit::ir::Block*;
  using ChildIteratorType = cujit::ir::Block* const*;
  // NOLINTBEGIN(readability-identifier-naming)
  static NodeRef getEntryNode(NodeRef block) { return block; }
  static ChildIteratorType child_begin(NodeRef block) { return block->successors().begin(); }
  static ChildIteratorType child_end(NodeRef block) { return block->successors().end(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace cujit::cpu {
namespace {

using ir::Op;

bool isLandmark(const ir::Block& block) {
  return llvm::any_of(block.insts, [](const ir::Inst* inst) {
    return (ir::effectsOf(*inst) & ir::Writes) != 0 || inst->is(Op::Print) || inst->is(Op::Call);
  });
}

/// The instructions whose values can decide a branch, directly or through a result or memory.
llvm::DenseSet<const ir::Inst*> decidingInsts(const ir::Function& function,
                                              const std::vector<bool>& fails) {
  std::vector<const ir::Inst*> pending;
  for (const ir::Block* block : function.blocks) {
    if (fails[block->id])
      continue;
    const auto aborts = [&](const ir::Block* next) { return fails[next->id]; };
    if (llvm::none_of(block->successors(), aborts))
      llvm::append_range(pending, block->terminator()->operands);
    for (const ir::Inst* inst : block->insts) {
      if (inst->is(Op::Store) && !codegen::baseOf(*inst->operands[0]).is(Op::Param))
        pending.push_back(inst->operands[1]);
    }
  }
  llvm::DenseSet<const ir::Inst*> deciding;
  while (!pending.empty()) {
    const ir::Inst* inst = pending.back();
    pending.pop_back();
    if (deciding.insert(inst).second)
      llvm::append_range(pending, inst->operands);
  }
  return deciding;
}

} // namespace

llvm::DenseSet<const ir::Function*> findReporters(const ir::Module& module) {
  llvm::DenseSet<const ir::Function*> reporters;
  std::vector<const ir::Function*> others{&module.root()};
  for (const auto& function : module.functions) {
    if (!function)
      continue;
    const std::vector<bool> fails = codegen::findFailurePaths(*function);
    for (const ir::Block* block : function->blocks) {
      for (const ir::Inst* inst : block->insts) {
        if (inst->is(Op::Call) && fails[block->id])
          reporters.insert(&module.callee(*inst));
        else if (inst->is(Op::Call))
          others.push_back(&module.callee(*inst));
      }
    }
  }
  for (const ir::Function* other : others)
    reporters.erase(other);
  return reporters;
}

llvm::DenseSet<const ir::Inst*> findPolling(const ir::Function& function, bool mayBeCalledInLoop) {
  const std::vector<bool> fails = codegen::findFailurePaths(function);
  const llvm::DenseSet<const ir::Inst*> deciding = decidingInsts(function, fails);
  const auto polls = [&](const ir::Inst* inst) {
    if (inst->is(Op::Atomic) || (inst->is(Op::Load) && !codegen::cacheHint(*inst).empty()))
      return deciding.contains(inst);
    return (inst->is(Op::Sleep) || inst->is(Op::Fence)) && !fails[inst->parent->id];
  };
  llvm::DenseSet<const ir::Inst*> polling;
  const ir::Block* entry = function.blocks.front();
  for (auto component = llvm::scc_begin(entry); !component.isAtEnd(); ++component) {
    if (!component.hasCycle() && !mayBeCalledInLoop)
      continue;
    for (const ir::Block* block : *component) {
      for (const ir::Inst* inst : llvm::make_filter_range(block->insts, polls))
        polling.insert(inst);
    }
  }
  return polling;
}

std::vector<const ir::Block*> landmarks(const ir::Function& function) {
  const std::vector<bool> fails = codegen::findFailurePaths(function);
  std::vector<const ir::Block*> found;
  llvm::copy_if(function.blocks, std::back_inserter(found),
                [&](const ir::Block* block) { return !fails[block->id] && isLandmark(*block); });
  return found;
}

bool fallsOffTheEnd(const ir::Function& function, const ir::Inst& exit) {
  // CPython gives an implicit return the position of whatever came before it.
  return llvm::any_of(function.blocks, [&](const ir::Block* block) {
    return llvm::any_of(block->insts, [&](const ir::Inst* inst) {
      return !inst->is(Op::Return) && !inst->is(Op::Bind) && inst->location == exit.location;
    });
  });
}

bool readsAtomics(const ir::Function& function) {
  return llvm::any_of(decidingInsts(function, codegen::findFailurePaths(function)),
                      [](const ir::Inst* inst) { return inst->is(Op::Atomic); });
}

std::vector<const ir::Block*> blocksPast(const ir::Inst& sync) {
  std::vector<const ir::Block*> found;
  const ir::Block* start = sync.parent;
  for (auto component = llvm::scc_begin(start); !component.isAtEnd(); ++component) {
    if (!llvm::is_contained(*component, start))
      llvm::append_range(found, *component);
  }
  return found;
}

} // namespace cujit::cpu
