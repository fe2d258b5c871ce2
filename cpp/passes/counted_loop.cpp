#include "passes/counted_loop.h"

namespace cujit::passes {
namespace {

/// A value as another plus a constant, with no wraparound between them.
std::pair<const Inst*, int64_t> splitConstant(const Inst* value) {
  if (value->is(Op::Add) && value->has(ir::NoSignedWrap) && value->operands[1]->isConst())
    return {value->operands[0], value->operands[1]->signedValue()};
  return {value, 0};
}

std::optional<Range> distance(const Inst* from, Range fromRange, const Inst* to, Range toRange) {
  const auto [fromBase, fromOffset] = splitConstant(from);
  const auto [toBase, toOffset] = splitConstant(to);
  if (fromBase == toBase) {
    fromRange = Range::exactly(fromOffset);
    toRange = Range::exactly(toOffset);
  }
  return rangeWithoutWrap(Op::Sub, Scalar::I64, toRange, fromRange);
}

int64_t tripsOver(int64_t distance, int64_t stride, bool includesBound) {
  if (includesBound && distance >= 0)
    return std::min(distance / stride, INT64_MAX - 1) + 1;
  return distance <= 0 ? 0 : (distance - 1) / stride + 1;
}

/// The cursor after one more halving or doubling, unless it changes in another way or could wrap.
std::optional<int64_t> scaled(const Inst& update, int64_t cursor) {
  const int64_t amount = update.operands[1]->signedValue();
  if (cursor <= 0 || cursor > INT32_MAX || amount < 1 || amount > 16 || update.type != Scalar::I64)
    return std::nullopt;
  switch (update.op) {
  case Op::AShr:
  case Op::LShr: return cursor >> amount;
  case Op::Shl: return cursor << amount;
  case Op::Mul: return cursor * amount;
  default: return std::nullopt;
  }
}

/// Counts the loop of a tree reduction or a scan, whose start and bound are constants, by running
/// it.
std::optional<CountedLoop> countGeometric(const Inst& cursor, const Inst& test, bool isUpwards) {
  constexpr int64_t mostTrips = 32;
  const Inst* bound = test.operands[isUpwards ? 1 : 0];
  if (cursor.operands.size() != 2 || !cursor.operands[0]->isConst() || !bound->isConst())
    return std::nullopt;
  const Inst& update = *cursor.operands[1];
  if (update.operands.size() != 2 || update.operands[0] != &cursor ||
      !update.operands[1]->isConst())
    return std::nullopt;
  std::optional<int64_t> value = cursor.operands[0]->signedValue();
  for (int64_t trips = 0; value && trips <= mostTrips; ++trips) {
    const int64_t left = isUpwards ? *value : bound->signedValue();
    const int64_t right = isUpwards ? bound->signedValue() : *value;
    if (test.is(Op::SLe) ? left > right : left >= right)
      return CountedLoop{&cursor, 0, Range::exactly(trips)};
    value = scaled(update, *value);
  }
  return std::nullopt;
}

} // namespace

bool hasOneExit(const Loop& loop, const ControlFlow& flow) {
  return llvm::all_of(llvm::drop_begin(loop.blocks), [&](const Block* block) {
    return llvm::all_of(block->successors(),
                        [&](Block* next) { return flow.contains(loop, next); });
  });
}

std::optional<CountedLoop> countLoop(const Loop& loop, const ControlFlow& flow,
                                     const Ranges& ranges) {
  const Inst* branch = loop.header->terminator();
  if (!branch->is(Op::Branch) || !flow.contains(loop, branch->blocks[0]) ||
      flow.contains(loop, branch->blocks[1]) ||
      !(branch->operands[0]->is(Op::SLt) || branch->operands[0]->is(Op::SLe)))
    return std::nullopt;
  const Inst* test = branch->operands[0];
  const bool isUpwards = test->operands[0]->is(Op::Phi) && test->operands[0]->parent == loop.header;
  const Inst* cursor = test->operands[isUpwards ? 0 : 1];
  const Inst* bound = test->operands[isUpwards ? 1 : 0];
  if (!cursor->is(Op::Phi) || cursor->parent != loop.header || flow.contains(loop, bound->parent))
    return std::nullopt;

  const Inst* start = nullptr;
  int64_t step = 0;
  for (const auto [value, from] : llvm::zip(cursor->operands, cursor->blocks)) {
    if (!flow.contains(loop, from)) {
      if (std::exchange(start, value))
        return std::nullopt;
      continue;
    }
    const auto [base, offset] = splitConstant(value);
    if (base != cursor)
      return countGeometric(*cursor, *test, isUpwards);
    if (step != 0 && offset != step)
      return std::nullopt;
    step = offset;
  }
  if (!start || !Range{-INT32_MAX, INT32_MAX}.contains(Range::exactly(step)) ||
      (isUpwards ? step <= 0 : step >= 0))
    return std::nullopt;

  const Range starts = ranges.of(start);
  const Range bounds = ranges.operand(test, isUpwards ? 1 : 0);
  const Range span =
      (isUpwards ? distance(start, starts, bound, bounds) : distance(bound, bounds, start, starts))
          .value_or(Range{});
  const bool includesBound = test->is(Op::SLe);
  const Range trips{tripsOver(span.low, std::abs(step), includesBound),
                    tripsOver(span.high, std::abs(step), includesBound)};
  return CountedLoop{cursor, step, trips};
}

} // namespace cujit::passes
