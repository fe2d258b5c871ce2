// Builds the physical kernel that a Mapping describes around a logical thread's code.
#pragma once

#include "passes/divergence.h"
#include "passes/layout_choice.h"
#include "passes/rewrite.h"

namespace cujit::passes {

struct Tiling {
  Tile tile;
  /// The threads in tiles, and all that may do anything. Edge patches run the difference.
  Box interior;
  Box active;
  /// The logical thread as it is in the interior.
  FunctionPointer thread;
  std::unique_ptr<Divergence> divergence;
};

int64_t volumeOf(const Box& box);

/// Without a tiling, each tile is one thread.
FunctionPointer buildPatchLoop(const Function& thread, const Tiling* tiling, const Mapping& mapping,
                               const Facts& facts);

} // namespace cujit::passes
