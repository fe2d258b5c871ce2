#pragma once

#include "cpu/abi.h"
#include "cpu/simd/variation.h"

namespace cujit::cpu::simd {

/// A group function takes a ThreadEntry's parameters, for its first lane, and then these.
enum GroupParameter : uint8_t {
  /// The lanes that exist. The first always does.
  ActiveLanes = ContextParameterCount,
  /// Points to a Tally.
  TallyPointer,
};

/// A block's votes at barriers, as 32-bit counts.
enum TallyField : uint8_t { YesVotes, AllVotes, LastYesVotes, LastAllVotes, TallyFieldCount };

/// Why a group steps aside. It calls a function with this name and argument, for splitIntoPhases
/// to replace.
enum class Pause : uint32_t {
  Barrier = 0,
  /// Its neighbours should make this round of a loop first, so that memory is read in order.
  Turn = 1U << 30U,
};
constexpr const char* pauseSymbol = "cujit.pause";

/// Adds a function that does for `width` neighbours along `axis` what `thread` does for one. Lanes
/// that part at a branch are masked until they meet again.
llvm::Function* buildGroupFunction(llvm::Function& thread, const Schedule& schedule,
                                   const Variation& variation, unsigned axis, unsigned width);

} // namespace cujit::cpu::simd
