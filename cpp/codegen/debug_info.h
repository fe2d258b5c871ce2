// DWARF for both targets. `lineinfo` only labels instructions with their lines. `debug` also gives
// each variable a stack slot, which every assignment updates and only the debugger reads.
#pragma once

#include "codegen/debug_scopes.h"
#include "codegen/debug_types.h"
#include "codegen/target.h"
#include "ir/options.h"

namespace cujit::codegen {

class ModuleDebugInfo {
public:
  ModuleDebugInfo(const ir::Module& module, const ir::Options& options, const Target& target,
                  llvm::Module& into);

  llvm::DIFile* fileOf(const SourceFunction* source);
  llvm::DISubprogram* describeFunction(const Location& start, const std::string& symbol);
  llvm::DISubprogram* inlinedFunction(const SourceFunction& source);
  /// After the last function.
  void finish() { builder.finalize(); }

  const ir::Options& options;
  llvm::DIBuilder builder;
  DebugTypes types{builder};

private:
  llvm::DenseMap<const SourceFunction*, llvm::DIFile*> files;
  llvm::DenseMap<const SourceFunction*, llvm::DISubprogram*> inlined;
};

class FunctionDebugInfo {
public:
  /// `code` is in the function's first block. `indices` is Target::threadAndBlock().
  FunctionDebugInfo(ModuleDebugInfo& module, const ir::Function& source, Builder& code,
                    Values indices);

  /// What is emitted next belongs to this instruction.
  void moveTo(const ir::Inst& inst);
  void bind(const ir::Inst& bind, Values parts);

private:
  struct Scope {
    llvm::DILocalScope* node;
    VariableList variables;
  };

  llvm::DILocation* describe(const Location& location);
  void declareArguments();
  void declareIndices(Values indices);
  void changeScope(const ScopeChange& change, unsigned line);
  void openScope(const VariableList& variables, unsigned line);
  void declare(llvm::AllocaInst* slot, llvm::DILocalVariable* variable);
  llvm::AllocaInst* newSlot(TypeRef type);
  void store(llvm::AllocaInst* slot, TypeRef type, Values parts);

  ModuleDebugInfo& module;
  const ir::Function& source;
  Builder& code;
  llvm::DIFile* file;
  llvm::DISubprogram* subprogram;
  /// Those that are open, from the function inward.
  llvm::SmallVector<Scope> scopes;
  /// The last instruction of the prologue, until it has been passed.
  const ir::Inst* prologueEnd = nullptr;
  llvm::DenseMap<const ir::Inst*, ScopeChange> changes;
  std::vector<llvm::AllocaInst*> slots;
};

} // namespace cujit::codegen
