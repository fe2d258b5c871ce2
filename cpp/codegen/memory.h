#pragma once

#include "codegen/target.h"

namespace cujit::codegen {

llvm::LoadInst* lowerLoad(Builder& builder, const ir::Inst& inst, Values operands);

llvm::StoreInst* lowerStore(Builder& builder, const ir::Inst& inst, Values operands);

llvm::Value* lowerAtomic(Builder& builder, const ir::Inst& inst, Values operands,
                         llvm::SyncScope::ID scope);

/// The cache hint of a Load or Store, such as "cg", or nothing.
llvm::StringRef cacheHint(const ir::Inst& inst);

} // namespace cujit::codegen
