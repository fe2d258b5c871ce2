#pragma once

#include <llvm/ADT/StringRef.h>

namespace cujit::cpu {

/// The function that generated code knows by one of the names in abi.h, or null.
void* findRuntimeFunction(llvm::StringRef symbol);

} // namespace cujit::cpu
