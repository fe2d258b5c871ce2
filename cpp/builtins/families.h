// The files that fill the registry. Entries of one name are tried in this order.
#pragma once

#include "builtins/registry.h"

// clang-format off
#define CUJIT_BUILTIN_FAMILIES(X) \
  X(Classes) \
  X(Arithmetic) \
  X(Comparisons) \
  X(Numbers) \
  X(Objects) \
  X(Tuples) \
  X(Iteration) \
  X(Indexing) \
  X(Records) \
  X(Printing) \
  X(Threads) \
  X(Allocation) \
  X(Atomics) \
  X(Warps) \
  X(InlinePtx) \
  X(RealMath) \
  X(ComplexMath) \
  X(Libdevice) \
  X(Bits) \
  X(CacheHints) \
  X(Halves) \
  X(Vectors) \
  X(Views) \
  X(Broadcasting) \
  X(Flat) \
  X(Characters) \
  X(Times) \
  X(WarpSlots)
// clang-format on

namespace cujit::builtins {

#define CUJIT_DECLARE_FAMILY(name) void register##name(Registry& registry);
CUJIT_BUILTIN_FAMILIES(CUJIT_DECLARE_FAMILY)
#undef CUJIT_DECLARE_FAMILY

} // namespace cujit::builtins
