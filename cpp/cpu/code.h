#pragma once

#include "cpu/abi.h"

#include <memory>

namespace cujit::cpu {

/// Machine code for a kernel. It has one of the two entries.
struct Code {
  ThreadEntry* thread = nullptr;
  BlocksEntry* blocks = nullptr;
  /// The dimension in which neighbouring threads touch neighbouring memory.
  unsigned axis = 0;
  /// How many threads share a vector. Zero if they run one by one.
  unsigned lanes = 0;
  /// An upper bound on the frames of all its functions together.
  size_t frameBytes = 0;
  std::shared_ptr<void> memory;
  /// Keeps it known to a debugger.
  std::shared_ptr<void> announcement;
};

} // namespace cujit::cpu
