// Each function, string and array that a kernel mentions has a type of its own. Were those kept for
// good, like all other types, a program that makes kernels as it goes would grow without end.
#pragma once

#include "types/type.h"

#include <llvm/ADT/DenseSet.h>

namespace cujit::types {

/// While one exists, the types that its thread makes for borrowed objects, and those that hold
/// them, last only as long as the scopes that have asked for them.
class Scope {
public:
  Scope();
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  llvm::DenseSet<TypeRef> used;

private:
  Scope* outer;
};

/// Lets a type outlive every scope.
void keep(TypeRef type);

} // namespace cujit::types
