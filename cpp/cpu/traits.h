#pragma once

#include "support/location.h"

#include <llvm/ADT/DenseSet.h>

#include <vector>

namespace cujit::cpu {

/// What lowering found out about a kernel.
struct Traits {
  std::string name;
  bool hasBarriers = false;
  bool hasWarpOperations = false;
  /// It has grid syncs or polling loops, which need a stack for each thread.
  bool needsFibers = false;
  bool isCooperative = false;
  bool isRecursive = false;
  bool usesShared = false;
  bool prints = false;
  /// Its accesses and synchronisation are reported to a Checker.
  bool isChecked = false;
  /// Threads may order their accesses by atomics, as a lock does.
  bool readsAtomics = false;
  uint64_t staticSharedBytes = 0;
  uint64_t dynamicSharedOffset = 0;
  uint64_t localBytes = 0;
  /// The places that the runtime may have to name.
  std::vector<Location> sites;
  /// Pairs of a synchronisation's site and a position that shows a thread to have gone past it.
  llvm::DenseSet<std::pair<uint32_t, uint32_t>> bypasses;

  bool threadsWait() const { return hasBarriers || hasWarpOperations || needsFibers; }
};

} // namespace cujit::cpu
