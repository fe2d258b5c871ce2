// Deals the threads of a kernel anew, when they are independent (see logical_thread.h).
//
// - A short kernel is limited by the rate at which blocks start, so a block runs several patches.
// - A warp's lanes are laid along the axis in which memory is contiguous, whichever that is.
// - Away from the grid's rim, where guards and clamps come out the same for all, a physical thread
//   runs a tile of logical ones in lockstep. Further blocks run the rim.
#pragma once

#include "passes/combine_atomics.h"
#include "passes/mapping.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"
#include "passes/switches.h"

namespace cujit::passes {

struct MergeContext {
  const Facts& facts;
  Switches switches;
  unsigned multiprocessors;
  /// Folds and simplifies a function as far as the premises allow.
  llvm::function_ref<void(FunctionPointer&, const Premises&)> reduce;
  llvm::function_ref<void(FunctionPointer&, const Premises&)> unroll;
};

struct Merged {
  Mapping mapping;
  uint32_t mostBlocks = INT32_MAX;
  /// The new root has one Return, which all threads of a block reach, for their sake.
  std::vector<AtomicTarget> atomicTargets;
  std::string description;
};

/// Replaces the root if that is likely to pay. Its checks are already lowered.
std::optional<Merged> mergeBlocks(FunctionPointer& root, const MergeContext& context);

} // namespace cujit::passes
