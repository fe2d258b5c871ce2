// Inline PTX means the same to every version of libNVVM, unlike many of its intrinsics.
#pragma once

#include "codegen/target.h"

namespace cujit::nvvm {

/// What LLVM has to assume about a piece of PTX.
enum class AssemblyKind : uint8_t {
  Pure,
  /// Stays where it is, but leaves loads and stores free to move.
  Volatile,
  /// As Volatile, and may read or write any memory.
  Memory,
};

/// `text` and `constraints` are in LLVM's syntax.
llvm::CallInst* assembly(codegen::Builder& builder, llvm::Type* result, llvm::StringRef text,
                         llvm::StringRef constraints, codegen::Values operands, AssemblyKind kind);

/// With register constraints chosen from the types. The result, if any, is $0.
llvm::CallInst* assembly(codegen::Builder& builder, llvm::Type* result, const llvm::Twine& text,
                         codegen::Values operands, AssemblyKind kind);

} // namespace cujit::nvvm
