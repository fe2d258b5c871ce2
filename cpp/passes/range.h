// Intervals of integers, and what each operation does to them.
#pragma once

#include "ir/ir.h"

#include <algorithm>

namespace cujit::passes {

/// Both ends included, reading the bits as signed. So true is -1.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  static Range exactly(int64_t value) { return {value, value}; }
  static Range all(Scalar type) {
    const int64_t low = INT64_MIN >> (64 - std::max(bitWidth(type), 1U));
    return {low, ~low};
  }

  bool isConstant() const { return low == high; }
  bool isEmpty() const { return low > high; }
  bool isNonNegative() const { return low >= 0; }
  bool contains(Range other) const { return low <= other.low && other.high <= high; }
  bool fits(Scalar type) const { return all(type).contains(*this); }
  Range join(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range meet(Range other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
  bool operator==(const Range&) const = default;
};

/// The mathematical result of an Add, Sub, Mul or Shl, if the type can hold it.
std::optional<Range> rangeWithoutWrap(ir::Op op, Scalar type, Range left, Range right);

/// The result of an instruction whose first two operands lie in these ranges.
Range rangeOfResult(const ir::Inst& inst, Range left, Range right);

/// What remains of the operands of an integer comparison once its outcome is known.
std::pair<Range, Range> rangesGiven(ir::Op comparison, bool outcome, Range left, Range right);

} // namespace cujit::passes
