// Small pieces of LLVM IR that the common lowering and both targets need.
#pragma once

#include "codegen/target.h"

#include <set>

namespace cujit::codegen {

/// F16 and BF16 are i16: libNVVM has no such types, and the CPU may have no such instructions.
llvm::Type* llvmType(llvm::LLVMContext& context, Scalar scalar);

llvm::SmallVector<llvm::Type*, 8> typesOf(Values values);

llvm::Module& moduleOf(Builder& builder);

/// A new block, placed after the current one.
llvm::BasicBlock* newBlock(Builder& builder);

/// Stack memory, allocated once for the current function.
llvm::AllocaInst* stackSlot(Builder& builder, llvm::Type* type, unsigned alignment);

/// Calls a function that is defined elsewhere, declaring it from its arguments.
llvm::CallInst* callExternal(Builder& builder, llvm::StringRef symbol, llvm::Type* result,
                             Values arguments);

/// Calls `symbol` for a Math instruction, and reads back what it writes through pointers.
Results callMath(Builder& builder, llvm::StringRef symbol, const ir::Inst& inst, Values operands);

llvm::GlobalVariable* constantBytes(llvm::Module& module, llvm::StringRef bytes, unsigned alignment,
                                    unsigned addressSpace);

/// Branch weights under which the first successor is all but never taken.
llvm::MDNode* rarely(llvm::LLVMContext& context);

bool anyInst(const ir::Module& module, llvm::function_ref<bool(const ir::Inst&)> holds);

/// The buffers that some instruction takes the address of, in order.
std::set<uint64_t> usedBuffers(const ir::Module& module);

/// The pointer that a chain of Offsets starts from.
const ir::Inst& baseOf(const ir::Inst& pointer);

} // namespace cujit::codegen
