#include "passes/range.h"

#include <bit>

namespace cujit::passes {
namespace {

using ir::Op;
__extension__ using Wide = __int128;

constexpr Range nothing{1, 0};

std::pair<Wide, Wide> wideResult(Op op, Range a, Range b) {
  if (op == Op::Add)
    return {Wide{a.low} + b.low, Wide{a.high} + b.high};
  if (op == Op::Sub)
    return {Wide{a.low} - b.high, Wide{a.high} - b.low};
  if (op == Op::Shl && !Range{0, 62}.contains(b))
    return {Wide{INT64_MIN} - 1, Wide{INT64_MAX} + 1};
  if (op == Op::Shl)
    b = {int64_t{1} << b.low, int64_t{1} << b.high};
  return std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
}

Range arithmetic(const ir::Inst& inst, Range a, Range b) {
  const Range all = Range::all(inst.type);
  const auto [low, high] = wideResult(inst.op, a, b);
  if (!inst.has(ir::NoSignedWrap) && (low < all.low || high > all.high))
    return all;
  const auto clamped = [&](Wide value) {
    return static_cast<int64_t>(std::clamp<Wide>(value, all.low, all.high));
  };
  return {clamped(low), clamped(high)};
}

/// The smallest range from -2^n to 2^n - 1 that holds both, less its negative half if they are.
Range bitsCovering(Range a, Range b) {
  const Range both = a.join(b);
  const int64_t largest = std::max({both.high, ~both.low, int64_t{0}});
  const auto ones =
      static_cast<int64_t>((1ULL << std::bit_width(static_cast<uint64_t>(largest))) - 1);
  return {both.isNonNegative() ? 0 : ~ones, ones};
}

Range bitwise(Op op, Range a, Range b) {
  if (a.isConstant() && !b.isConstant())
    std::swap(a, b);
  const Range ones = Range::exactly(-1);
  if (b == Range::exactly(0))
    return op == Op::And ? b : a;
  if (b == ones)
    return op == Op::Xor ? Range{~a.high, ~a.low} : op == Op::Or ? ones : a;
  if (op == Op::And && (a.isNonNegative() || b.isNonNegative()))
    return {0, std::min(a.isNonNegative() ? a.high : INT64_MAX,
                        b.isNonNegative() ? b.high : INT64_MAX)};
  return bitsCovering(a, b);
}

Range shiftRight(Op op, Scalar type, Range a, Range count) {
  if (!Range{0, bitWidth(type) - 1}.contains(count))
    return Range::all(type);
  if (op == Op::LShr && !a.isNonNegative())
    return count.low == 0 ? Range::all(type) : Range{0, Range::all(type).high >> (count.low - 1)};
  return {std::min(a.low >> count.low, a.low >> count.high),
          std::max(a.high >> count.low, a.high >> count.high)};
}

Range division(Op op, Scalar type, Range a, Range b) {
  const bool isUnsigned = op == Op::UDiv || op == Op::URem;
  if (!b.isNonNegative() || b.high == 0)
    return isUnsigned && a.isNonNegative() ? Range{0, a.high} : Range::all(type);
  b.low = std::max<int64_t>(b.low, 1);
  if (isUnsigned && !a.isNonNegative())
    return op == Op::URem ? Range{0, b.high - 1} : Range::all(type);
  if (op == Op::SDiv || op == Op::UDiv)
    return {std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)};
  if (Range{1 - b.low, b.low - 1}.contains(a))
    return a;
  return a.join(Range::exactly(0)).meet({1 - b.high, b.high - 1});
}

Range extreme(Op op, Scalar type, Range a, Range b) {
  const bool isUnsigned = op == Op::UMin || op == Op::UMax;
  if (isUnsigned && !a.join(b).isNonNegative()) {
    const Range bound = a.isNonNegative() ? a : b;
    return op == Op::UMin && bound.isNonNegative() ? Range{0, bound.high} : Range::all(type);
  }
  if (op == Op::SMin || op == Op::UMin)
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}

Range comparison(Op op, Range a, Range b) {
  const auto isPossible = [&](bool outcome) {
    const auto [left, right] = rangesGiven(op, outcome, a, b);
    return !left.isEmpty() && !right.isEmpty();
  };
  return {isPossible(true) ? -1 : 0, isPossible(false) ? 0 : -1};
}

Range zeroExtended(Scalar from, Range a) {
  const int64_t size = int64_t{1} << bitWidth(from);
  if (a.high < 0)
    return {a.low + size, a.high + size};
  return a.isNonNegative() ? a : Range{0, size - 1};
}

Range without(Range range, Range excluded) {
  if (!excluded.isConstant())
    return range;
  if (range == excluded)
    return nothing;
  return {range.low + (range.low == excluded.low ? 1 : 0),
          range.high - (range.high == excluded.low ? 1 : 0)};
}

/// Given that a + gap <= b.
std::pair<Range, Range> ordered(Range a, Range b, int64_t gap) {
  if (Wide{a.low} + gap > b.high)
    return {nothing, nothing};
  return {{a.low, std::min(a.high, b.high - gap)}, {std::max(b.low, a.low + gap), b.high}};
}

} // namespace

std::optional<Range> rangeWithoutWrap(Op op, Scalar type, Range left, Range right) {
  const auto [low, high] = wideResult(op, left, right);
  if (low < Range::all(type).low || high > Range::all(type).high)
    return std::nullopt;
  return Range{static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

Range rangeOfResult(const ir::Inst& inst, Range left, Range right) {
  const Scalar type = inst.type;
  switch (inst.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::Shl: return arithmetic(inst, left, right);
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwise(inst.op, left, right);
  case Op::LShr:
  case Op::AShr: return shiftRight(inst.op, type, left, right);
  case Op::SDiv:
  case Op::SRem:
  case Op::UDiv:
  case Op::URem: return division(inst.op, type, left, right);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax: return extreme(inst.op, type, left, right);
  case Op::Eq:
  case Op::Ne:
  case Op::SLt:
  case Op::SLe:
  case Op::ULt:
  case Op::ULe: return comparison(inst.op, left, right);
  case Op::Popcount:
  case Op::LeadingZeros: return {0, bitWidth(inst.operands[0]->type)};
  case Op::SExt: return left;
  case Op::ZExt: return zeroExtended(inst.operands[0]->type, left);
  case Op::Trunc: return left.fits(type) ? left : Range::all(type);
  default: return Range::all(type);
  }
}

std::pair<Range, Range> rangesGiven(Op comparison, bool outcome, Range left, Range right) {
  if (comparison == Op::Eq || comparison == Op::Ne) {
    if (outcome == (comparison == Op::Eq))
      return {left.meet(right), left.meet(right)};
    return {without(left, right), without(right, left)};
  }
  const bool isUnsigned = comparison == Op::ULt || comparison == Op::ULe;
  const bool isStrict = (comparison == Op::SLt || comparison == Op::ULt) == outcome;
  Range& smaller = outcome ? left : right;
  Range& larger = outcome ? right : left;
  if (isUnsigned && !larger.isNonNegative())
    return {left, right};
  if (isUnsigned)
    smaller = smaller.meet({0, INT64_MAX});
  if (!smaller.isEmpty())
    std::tie(smaller, larger) = ordered(smaller, larger, isStrict ? 1 : 0);
  return {left, right};
}

} // namespace cujit::passes
