// Which variables a debugger should see where. DWARF gives a variable one type and one scope, while
// in Python it exists from its first assignment and takes the type of each. So each name has one
// entry per type, and lexical scopes show the right one.
#pragma once

#include "ir/ir.h"

namespace cujit::codegen {

/// Positions in ir::Function::variables.
using VariableList = llvm::SmallVector<uint32_t, 2>;

struct ScopeChange {
  VariableList appearing;
  VariableList vanishing;
};

/// Keyed by the first instruction to which each change applies. Arguments are visible throughout,
/// and are listed only where their name has another type.
llvm::DenseMap<const ir::Inst*, ScopeChange> planScopes(const ir::Function& function);

} // namespace cujit::codegen
