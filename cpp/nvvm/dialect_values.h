// Types, constants and names in LLVM 7's dialect.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Support/raw_ostream.h>

namespace cujit::nvvm {

void writeType(llvm::raw_ostream& out, const llvm::Type* type, const llvm::Type* pointee = nullptr);

/// The type that a pointer parameter points to, or null for i8.
llvm::Type* pointeeOf(const llvm::Function& function, unsigned parameter);

/// In quotes, with everything but printable ASCII escaped.
void writeString(llvm::raw_ostream& out, llvm::StringRef text);

void writeGlobalName(llvm::raw_ostream& out, const llvm::GlobalValue& global);

/// The name after its own pointer type, rather than cast to i8*.
void writeTypedGlobal(llvm::raw_ostream& out, const llvm::GlobalValue& global);

void writeConstant(llvm::raw_ostream& out, const llvm::Constant& constant);

} // namespace cujit::nvvm
