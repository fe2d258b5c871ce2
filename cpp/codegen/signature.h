// How parameters and results cross a call.
#pragma once

#include "codegen/target.h"

namespace cujit::codegen {

/// Only the root and external functions are seen from outside. The rest all return a status, so
/// that a raise can pass through them.
ir::Convention conventionOf(const ir::Module& module, const ir::Function& function);

llvm::Function* declareFunction(const ir::Function& function, ir::Convention convention,
                                llvm::ArrayRef<llvm::Type*> contextTypes, llvm::Module& into);

/// As in C, a Bool is a byte in a signature and in memory.
llvm::Type* passedType(llvm::LLVMContext& context, Scalar scalar);
llvm::Value* toPassed(Builder& builder, llvm::Value* value);
llvm::Value* fromPassed(Builder& builder, llvm::Value* value, Scalar scalar);

llvm::Value* allocateResults(Builder& builder, llvm::ArrayRef<Scalar> results);
void storeResults(Builder& builder, llvm::Value* address, llvm::ArrayRef<Scalar> scalars,
                  Values results);
Results loadResults(Builder& builder, llvm::Value* address, llvm::ArrayRef<Scalar> scalars);

/// The C convention returns one result as itself, and several as a struct.
llvm::Value* packResults(Builder& builder, llvm::Type* type, Values results);
Results unpackResults(Builder& builder, llvm::Value* packed, llvm::ArrayRef<Scalar> scalars);

} // namespace cujit::codegen
