// Which facts about a launch matter to one kernel, and how to read them off the launch's slots.
#pragma once

#include "compiler/source.h"
#include "passes/slot_uses.h"

namespace cujit::compiler {

using passes::Facts;
using Slots = const uint64_t*;

/// Bytes before and after an address.
struct Span {
  int64_t begin = 0;
  int64_t end = 0;
};

Span spanOf(size_t ndim, const int64_t* shape, const int64_t* strides, int64_t itemsize);

class LaunchModel {
public:
  /// `captures` has the span of each captured array, where that is known.
  LaunchModel(const Source& source, llvm::ArrayRef<std::optional<Span>> captures);

  size_t slotCount() const { return slots.size(); }
  bool writesThrough(size_t slot) const { return slots[slot].isWritten; }

  /// Everything worth knowing about this launch.
  Facts observe(Slots launch, bool wantsAlignment) const;
  /// Drops the facts about slots that are false of this launch, and with `dropsAll` each pinned
  /// size besides. What is known about overlap is taken anew.
  Facts weaken(Facts facts, Slots launch, bool dropsAll) const;

  bool isDisjoint(Slots launch) const;
  uint64_t threadsPerBlock(Slots launch) const;
  bool hasFewThreads(Slots launch) const;
  /// Equal for launches with equal extents, strides, grid and block.
  uint64_t hashShape(Slots launch) const;
  /// The threads and the arrays' bytes together: a rough measure of the work.
  double sizeOf(Slots launch) const;

  /// Such as "a.shape[0] = 100".
  std::vector<std::string> describe(const Facts& facts) const;

private:
  enum class Role : uint8_t { Ignored, Address, Size, Bound, Index, Grid, Block, UnusedAxis };

  struct Slot {
    std::string name;
    Role role = Role::Ignored;
    bool isWritten = false;
  };

  /// Memory that the kernel uses: an array whose extents and strides follow its address, or else
  /// a fixed span.
  struct Memory {
    uint32_t slot;
    uint32_t ndim;
    Span item;
  };

  void addArgument(TypeRef type, const std::string& name, const passes::SlotUses& uses);
  void addAddress(std::string name, const passes::SlotUses& uses, std::optional<Span> item,
                  uint32_t ndim = 0);
  passes::SlotFact loosen(size_t slot, const Facts& facts) const;
  static Span locate(const Memory& memory, Slots launch);

  passes::SlotLayout layout;
  std::vector<Slot> slots;
  std::vector<uint32_t> shapeSlots;
  /// Written memory comes first.
  std::vector<Memory> memories;
  size_t writtenCount = 0;
  bool hasUnknownSpan = false;
};

} // namespace cujit::compiler
