// Itanium names, which depend on nothing but their inputs.
#pragma once

#include "types/type.h"

#include <llvm/ADT/StringRef.h>

namespace cujit {

/// `dottedName` is the module and qualified name. `tag`, if any, becomes an ABI tag.
std::string mangle(llvm::StringRef dottedName, TypeList arguments, llvm::StringRef tag = {});

} // namespace cujit
