#pragma once

#include <array>
#include <cstdint>

namespace cujit::ir {

/// Where the first thread to raise leaves its error: one per device, in memory that the host reads
/// directly.
struct ErrorRecord {
  static constexpr unsigned maxValues = 6;

  /// Taken by compare-and-swap, so that one thread fills in the rest.
  uint32_t claimed;
  /// Set last. The host clears this and then `claimed`.
  uint32_t ready;
  uint32_t kernelId;
  uint32_t site;
  std::array<uint32_t, 3> thread;
  std::array<uint32_t, 3> block;
  std::array<uint64_t, maxValues> values;
};

/// The 8-byte slots of a launch start with these. Then comes one address per captured array, and
/// then the parts of the arguments.
enum HiddenSlot : uint8_t { ErrorRecordSlot, KernelIdSlot, FirstCaptureSlot };

} // namespace cujit::ir
