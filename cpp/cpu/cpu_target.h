#pragma once

#include "codegen/target.h"
#include "cpu/traits.h"
#include "ir/options.h"

namespace cujit::cpu {

/// Lowers to calls of the functions in abi.h, and fills in `traits` as it goes.
class CpuTarget final : public codegen::Target {
public:
  CpuTarget(const ir::Module& module, const ir::Options& options, Traits& traits);

  llvm::SmallVector<llvm::Type*> contextTypes(llvm::LLVMContext& llvmContext,
                                              bool isRoot) const override;
  void beginFunction(codegen::Builder& builder, const ir::Function& function,
                     llvm::SmallVectorImpl<llvm::Value*>& parameters) override;
  void beginBlock(codegen::Builder& builder, const ir::Block& block) override;
  void beginLocalBuffer(codegen::Builder& builder, llvm::Value* address,
                        const ir::Buffer& buffer) override;
  std::optional<codegen::Results> lower(codegen::Builder& builder, const ir::Inst& inst,
                                        codegen::Values operands) override;
  llvm::DICompileUnit::DebugEmissionKind lineTables() const override {
    return llvm::DICompileUnit::LineTablesOnly;
  }
  codegen::Values threadAndBlock() const override;
  void exitThread(codegen::Builder& builder) override;
  llvm::SyncScope::ID atomicScope(llvm::LLVMContext& llvmContext,
                                  const ir::Inst& atomic) const override;

private:
  void layOutBuffers();
  llvm::Value* special(codegen::Builder& builder, ir::SpecialRegister special) const;
  llvm::Value* address(codegen::Builder& builder, uint64_t position);
  llvm::Value* synchronize(codegen::Builder& builder, const ir::Inst& inst,
                           codegen::Values operands);
  void noteAccess(codegen::Builder& builder, const ir::Inst& inst, codegen::Values operands);
  void breakpoint(codegen::Builder& builder, const ir::Inst& inst);
  void pollIfWaiting(codegen::Builder& builder, const ir::Inst& inst);
  llvm::CallInst* callRuntime(codegen::Builder& builder, const char* symbol, llvm::Type* result,
                              codegen::Values arguments) const;
  llvm::ConstantInt* addSite(codegen::Builder& builder, const Location& location);

  const ir::Module& module;
  Traits& traits;
  const llvm::DenseSet<const ir::Function*> reporters;
  llvm::DenseMap<uint64_t, uint64_t> sharedOffsets;
  llvm::DenseMap<uint64_t, llvm::Value*> constants;

  // Of the function being lowered.
  const ir::Function* current = nullptr;
  bool isReporter = false;
  llvm::SmallVector<llvm::Value*, 8> context;
  llvm::DenseSet<const ir::Inst*> pollingInsts;
  llvm::DenseMap<const ir::Block*, uint32_t> positions;
  uint32_t positionCount = 0;
};

/// One of the registers that hold the launch's shape.
llvm::Value* readLaunchRegister(codegen::Builder& builder, llvm::Value* context,
                                ir::SpecialRegister special);

/// Loads the member of the Context at this offset.
llvm::LoadInst* loadFromContext(codegen::Builder& builder, llvm::Value* context, llvm::Type* type,
                                size_t offset);

} // namespace cujit::cpu
