// What a launch has told the compiler. A launch is a row of 8-byte slots: ir::HiddenSlot, then one
// per captured array, then the launch's shape, then the parts of the arguments.
#pragma once

#include "ir/error_record.h"
#include "support/launch_shape.h"

#include <cstddef>
#include <optional>
#include <vector>

namespace cujit::passes {

struct SlotLayout {
  uint32_t captureCount = 0;

  uint32_t grid(unsigned axis) const { return ir::FirstCaptureSlot + captureCount + axis; }
  uint32_t block(unsigned axis) const { return grid(3 + axis); }
  uint32_t firstArgument() const { return block(3); }
};

/// Says that some of a slot's bits are known: all for a pinned value, the high ones for a small
/// number, the low ones for an aligned address.
struct SlotFact {
  uint64_t mask = 0;
  uint64_t bits = 0;

  static SlotFact pinned(uint64_t value) { return {~0ULL, value}; }
  static SlotFact below(uint64_t powerOfTwo) { return {-powerOfTwo, 0}; }
  static SlotFact multipleOf(uint64_t powerOfTwo) { return {powerOfTwo - 1, 0}; }

  bool holdsFor(uint64_t value) const { return (value & mask) == bits; }
  bool isPinned() const { return mask == ~0ULL; }
  /// As an unsigned number.
  uint64_t maximum() const { return bits | ~mask; }
  bool operator==(const SlotFact&) const = default;
};

struct Facts {
  SlotLayout layout;
  /// Empty for the general variant.
  std::vector<SlotFact> slots;
  /// No array that the kernel writes overlaps another array that it uses.
  bool isDisjoint = false;
  /// The most threads that a block has; 0 if that is up to the device.
  uint32_t threadLimit = 0;
  /// The launch has fewer than 2^31 threads.
  bool hasFewThreads = false;

  SlotFact operator[](size_t slot) const { return slot < slots.size() ? slots[slot] : SlotFact{}; }
  std::optional<uint64_t> value(size_t slot) const {
    return (*this)[slot].isPinned() ? std::optional(slots[slot].bits) : std::nullopt;
  }
};

/// The largest values that the special registers can have.
struct ShapeLimits {
  Dim3 grid{0x7fffffff, 65535, 65535};
  Dim3 block{1024, 1024, 64};
};

} // namespace cujit::passes
