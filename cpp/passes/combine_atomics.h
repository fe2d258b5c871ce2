// Atomics on one address take turns, at about one per clock for the whole GPU. Where their results
// are unused and the kernel touches the array in no other way, a block can gather its own updates
// and apply them once, as it ends: in registers for a fixed address, or else in shared-memory bins.
#pragma once

#include "passes/rewrite.h"
#include "passes/thread_profile.h"

namespace cujit::passes {

struct AtomicTarget {
  uint32_t slot;
  ir::AtomicOp op;
  Scalar type;
  /// How many of the array's first items get a bin. With none, all addresses are constant.
  uint32_t binCount = 0;
  /// If every update adds the same constant, its bits. A bin then only has to count them.
  std::optional<uint64_t> increment;
};

/// The arrays for which combining is possible and pays. They must overlap nothing else.
std::vector<AtomicTarget> findAtomicTargets(const Function& thread, const ThreadProfile& profile,
                                            const Facts& facts, const Premises& premises,
                                            double threadCount);

unsigned blocksPerMultiprocessor(llvm::ArrayRef<AtomicTarget> targets);

/// The root is one that mergeBlocks built. Returns what it did, in words.
std::string combineAtomics(ir::Module& module, llvm::ArrayRef<AtomicTarget> targets);

} // namespace cujit::passes
