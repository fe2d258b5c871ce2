#pragma once

#include "codegen/target.h"
#include "ir/options.h"
#include "nvvm/backend.h"

namespace cujit::nvvm {

class GpuTarget final : public codegen::Target {
public:
  GpuTarget(const ir::Module& module, const ir::Options& options, Architecture architecture);

  llvm::SmallVector<llvm::Type*> contextTypes(llvm::LLVMContext& context,
                                              bool isRoot) const override;
  void beginFunction(codegen::Builder& builder, const ir::Function& function,
                     llvm::SmallVectorImpl<llvm::Value*>& context) override;
  std::optional<codegen::Results> lower(codegen::Builder& builder, const ir::Inst& inst,
                                        codegen::Values operands) override;
  llvm::DICompileUnit::DebugEmissionKind lineTables() const override {
    return llvm::DICompileUnit::DebugDirectivesOnly;
  }
  void exitThread(codegen::Builder& builder) override;
  llvm::SyncScope::ID atomicScope(llvm::LLVMContext& context,
                                  const ir::Inst& atomic) const override;

private:
  llvm::Value* lowerValue(codegen::Builder& builder, const ir::Inst& inst,
                          codegen::Values operands);
  llvm::Value* hintedAccess(codegen::Builder& builder, const ir::Inst& inst,
                            codegen::Values operands) const;
  llvm::GlobalVariable* variableFor(llvm::Module& into, uint64_t position);
  /// Constant memory while it lasts, and then global memory.
  unsigned spaceForConstant(uint64_t bytes);

  const ir::Module& module;
  const ir::Options& options;
  const Architecture architecture;
  const bool printsTakeTurns;
  const bool measuresStack;
  llvm::Value* stackEnd = nullptr;
  bool inKernel = false;
  uint64_t constantSpaceUsed = 0;
  llvm::DenseMap<uint64_t, llvm::GlobalVariable*> variables;
};

} // namespace cujit::nvvm
