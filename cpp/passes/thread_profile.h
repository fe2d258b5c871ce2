// Estimates of what a logical thread does, and of how that changes from one thread to the next.
// They only steer choices: a wrong one costs speed, never a result.
#pragma once

#include "passes/range_analysis.h"

namespace cujit::passes {

/// Coordinates along each axis, both ends included.
using Box = std::array<Range, 3>;

inline int64_t lengthOf(Range range) { return range.high - range.low + 1; }

struct Access {
  const Inst* inst;
  unsigned bytes;
  /// How often a thread makes it.
  double count;
  /// How far its address moves per thread along each axis, in bytes.
  std::array<double, 3> strides;
};

struct ThreadProfile {
  ThreadProfile(const Function& thread, const Ranges& ranges, const Box& box);

  /// In machine instructions, roughly: how many a thread runs, and how many the code has once the
  /// integer arithmetic that neighbouring threads share is left out.
  double work = 0;
  double size = 0;
  /// The most that a thread can run, which is infinite if a loop cannot be counted.
  double mostWork = 0;
  std::vector<Access> accesses;
  /// The box less its rim, where tests of a coordinate come out otherwise than in the middle.
  Box interior;
  bool hasLocalBuffers = false;
};

} // namespace cujit::passes
