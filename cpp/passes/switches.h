// Turns single optimisations off, to find which one is at fault or what it is worth.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cujit::passes {

enum class Pass : uint8_t {
  Specialize,
  Ranges,
  Unroll,
  Memory,
  Merge,
  Spread,
  Tile,
  Atomics,
  Addresses,
  Narrow,
  Floats,
  Divisions,
  Schedule,
  Draft,
};

constexpr std::array<std::string_view, 14> passNames{
    "specialize", "ranges",    "unroll", "memory", "merge",     "spread",   "tile",
    "atomics",    "addresses", "narrow", "floats", "divisions", "schedule", "draft"};

struct Switches {
  /// One bit per Pass.
  uint32_t disabled = 0;
  /// Compiles for any target and launch as for a large launch on a GPU, so that small tests on the
  /// CPU reach every pass. Indices then go unchecked on the CPU too.
  bool isEager = false;

  bool allows(Pass pass) const { return (disabled >> static_cast<unsigned>(pass) & 1U) == 0; }
};

} // namespace cujit::passes
