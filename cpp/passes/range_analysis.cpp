#include "passes/range_analysis.h"

namespace cujit::passes {
namespace {

using ir::SpecialRegister;
using MaybeRange = std::optional<Range>;

constexpr unsigned wideningRounds = 10;
constexpr unsigned narrowingRounds = 2;
/// How many operations a guard's knowledge is followed through.
constexpr unsigned reach = 3;

void include(MaybeRange& range, Range more) { range = range ? range->join(more) : more; }

/// Jumps to the next bound that would still be of use, so that few rounds are needed.
Range widen(Range assumed, Range found, Scalar type) {
  const Range all = Range::all(type);
  if (found.low < assumed.low)
    assumed.low = found.low >= -1          ? std::min<int64_t>(found.low, 0)
                  : found.low >= INT32_MIN ? INT32_MIN
                                           : all.low;
  if (found.high > assumed.high)
    assumed.high = found.high <= INT32_MAX ? INT32_MAX : all.high;
  return assumed.meet(all);
}

Range specialRange(const Inst& inst, const ShapeLimits& limits) {
  const auto which = inst.mode<SpecialRegister>();
  if (which >= SpecialRegister::Lane)
    return {0, which == SpecialRegister::Lane ? 31 : INT32_MAX};
  const uint64_t kind = inst.immediate / 3;
  const int64_t size = (kind % 2 == 0 ? limits.block : limits.grid)[inst.immediate % 3];
  return which < SpecialRegister::BlockDimX ? Range{0, size - 1} : Range{1, size};
}

/// Has one operand that is not a constant, so that knowledge passes through it cheaply.
bool isLink(const Inst& inst) {
  if (inst.is(Op::SExt) || inst.is(Op::ZExt) || inst.is(Op::Trunc))
    return true;
  return (inst.is(Op::Add) || inst.is(Op::Mul)) && inst.operands[1]->isConst();
}

} // namespace

class Ranges::Walk {
public:
  Walk(Ranges& ranges, const Function& function, const Premises& premises)
      : ranges(ranges), function(function), premises(premises), flow(function),
        known(function.instCount()), forward(function.instCount()), assumed(function.instCount()),
        returning(function.instCount()), isReached(function.blockCount()) {
    for (const Loop& loop : flow.loops())
      for (const Inst* phi : phisOf(loop.header))
        if (isInteger(phi->type))
          loopPhis.push_back(phi);
  }

  void run() {
    for (round(); widenAssumptions(); round()) {
      if (ranges.rounds < wideningRounds)
        continue;
      ranges.converged = false;
      for (const Inst* phi : loopPhis)
        assumed[phi->id] = Range::all(phi->type);
    }
    for (unsigned i = 0; i < narrowingRounds && narrowAssumptions(); ++i)
      round();
  }

private:
  bool widenAssumptions() {
    bool hasChanged = false;
    for (const Inst* phi : loopPhis) {
      const MaybeRange found = returning[phi->id];
      if (found && !ranges.of(phi).contains(*found)) {
        assumed[phi->id] = widen(ranges.of(phi), *found, phi->type);
        hasChanged = true;
      }
    }
    return hasChanged;
  }

  bool narrowAssumptions() {
    bool hasChanged = false;
    for (const Inst* phi : loopPhis) {
      MaybeRange merged = forward[phi->id];
      if (returning[phi->id])
        include(merged, *returning[phi->id]);
      hasChanged |= merged && *merged != ranges.of(phi);
      assumed[phi->id] = returning[phi->id];
    }
    return hasChanged;
  }

  void round() {
    ++ranges.rounds;
    ranges.records.assign(function.instCount(), {});
    ranges.active.assign(premises.parameters.size(), std::nullopt);
    std::ranges::fill(forward, std::nullopt);
    std::ranges::fill(returning, std::nullopt);
    isReached.assign(isReached.size(), false);
    isReached[flow.order().front()->id] = true;
    for (const auto [position, parameter] : llvm::enumerate(function.parameters))
      define(*parameter, position < premises.parameters.size() ? premises.parameters[position]
                                                               : Range::all(parameter->type));
    std::vector<std::pair<const Block*, size_t>> scopes;
    for (const Block* block : flow.order()) {
      for (; !scopes.empty() && !flow.dominates(scopes.back().first, block); scopes.pop_back())
        forgetSince(scopes.back().second);
      scopes.emplace_back(block, log.size());
      if (isReached[block->id])
        visit(*block);
    }
    forgetSince(0);
  }

  void visit(const Block& block) {
    if (flow.predecessors(&block).size() == 1)
      assumeEdge(*flow.predecessors(&block).front(), block);
    for (const Inst* inst : block.insts) {
      auto& operands = ranges.records[inst->id].operands;
      if (!inst->is(Op::Phi))
        for (const auto [range, operand] : llvm::zip(operands, inst->operands))
          range = at(operand);
      if (isInteger(inst->type))
        define(*inst, evaluate(*inst, operands[0], operands[1]));
      if (!ranges.active.empty() && isActivity(*inst))
        for (const auto [range, parameter] : llvm::zip(ranges.active, function.parameters))
          include(range, at(parameter));
      if (inst->is(Op::Check))
        refine(inst->operands[0], Range::exactly(-1), reach);
    }
    const Inst& last = *block.terminator();
    for (const auto [side, next] : llvm::enumerate(last.blocks))
      // A loop's exit counts from the first round, or each loop in a row would cost a round.
      if (!last.is(Op::Branch) || ranges.operand(&last, 0) != Range::exactly(side == 0 ? 0 : -1) ||
          flow.loopOf(next) != flow.loopOf(&block))
        leave(block, *next);
  }

  static bool isActivity(const Inst& inst) {
    return inst.is(Op::Call) || (effectsOf(inst) & (ir::Writes | ir::Observable | ir::Raises)) != 0;
  }

  void leave(const Block& from, const Block& to) {
    isReached[to.id] = true;
    const size_t mark = log.size();
    if (!phisOf(&to).empty())
      assumeEdge(from, to);
    for (const Inst* phi : phisOf(&to))
      if (isInteger(phi->type))
        include((flow.isBackEdge(&from, &to) ? returning : forward)[phi->id],
                at(flow.incomingValue(*phi, &from)));
    forgetSince(mark);
  }

  Range evaluate(const Inst& inst, Range left, Range right) {
    switch (inst.op) {
    case Op::Phi: {
      const Range entering = forward[inst.id].value_or(Range::all(inst.type));
      return assumed[inst.id] ? entering.join(*assumed[inst.id]) : entering;
    }
    case Op::Select:
      if (left.isConstant())
        return at(inst.operands[left.low != 0 ? 1 : 2]);
      return chosen(inst, true).join(chosen(inst, false));
    case Op::Special: return specialRange(inst, premises.limits);
    case Op::Hidden: {
      const uint64_t maximum = (*premises.facts)[inst.immediate].maximum();
      const bool isSmall = maximum <= static_cast<uint64_t>(Range::all(inst.type).high);
      return isSmall ? Range{0, static_cast<int64_t>(maximum)} : Range::all(inst.type);
    }
    default: return rangeOfResult(inst, left, right);
    }
  }

  Range chosen(const Inst& select, bool outcome) {
    const size_t mark = log.size();
    refine(select.operands[0], Range::exactly(outcome ? -1 : 0), reach);
    const Range range = at(select.operands[outcome ? 1 : 2]);
    forgetSince(mark);
    return range;
  }

  void define(const Inst& inst, Range range) {
    known[inst.id] = ranges.records[inst.id].result = range;
  }

  /// A value may have been computed before the guard that now bounds its operand.
  Range at(const Inst* value, unsigned depth = reach) const {
    if (!isInteger(value->type))
      return {};
    if (value->isConst())
      return Range::exactly(value->signedValue());
    const Range range = known[value->id];
    if (depth == 0 || !isLink(*value))
      return range;
    const Range source = at(value->operands[0], depth - 1);
    if (source == ranges.operand(value, 0))
      return range;
    const Range both = range.meet(rangeOfResult(*value, source, ranges.operand(value, 1)));
    return both.isEmpty() ? range : both;
  }

  void assumeEdge(const Block& from, const Block& to) {
    const Inst& last = *from.terminator();
    if (last.is(Op::Branch))
      refine(last.operands[0], Range::exactly(last.blocks[0] == &to ? -1 : 0), reach + 1);
  }

  void refine(const Inst* value, Range range, unsigned depth) {
    if (!isInteger(value->type) || value->isConst())
      return;
    range = range.meet(known[value->id]);
    if (range.isEmpty() || range == known[value->id])
      return;
    log.emplace_back(value->id, std::exchange(known[value->id], range));
    if (depth != 0)
      refineOperands(*value, range, depth - 1);
  }

  void refineOperands(const Inst& inst, Range range, unsigned depth) {
    const auto& operands = inst.operands;
    const auto source = [&](unsigned position) { return ranges.operand(&inst, position); };
    const bool isTrue = range == Range::exactly(-1);
    if (inst.op >= Op::Eq && inst.op <= Op::ULe) {
      const auto [left, right] = rangesGiven(inst.op, isTrue, at(operands[0]), at(operands[1]));
      refine(operands[0], left, reach);
      refine(operands[1], right, reach);
    } else if (inst.type == Scalar::Bool && inst.is(isTrue ? Op::And : Op::Or)) {
      refine(operands[0], range, depth);
      refine(operands[1], range, depth);
    } else if (inst.is(Op::Xor) && operands[1]->isConst(-1)) {
      refine(operands[0], {~range.high, ~range.low}, depth);
    } else if (inst.is(Op::SExt) || (inst.is(Op::ZExt) && source(0).isNonNegative()) ||
               (inst.is(Op::Trunc) && source(0).fits(inst.type))) {
      refine(operands[0], range, depth);
    } else if (inst.is(Op::Add) && operands[1]->isConst() &&
               rangeWithoutWrap(Op::Add, inst.type, source(0), source(1))) {
      refine(operands[0], rangeWithoutWrap(Op::Sub, inst.type, range, source(1)).value_or(Range{}),
             depth);
    }
  }

  void forgetSince(size_t mark) {
    for (; log.size() > mark; log.pop_back())
      known[log.back().first] = log.back().second;
  }

  Ranges& ranges;
  const Function& function;
  const Premises& premises;
  const ControlFlow flow;
  std::vector<const Inst*> loopPhis;
  /// Each value's range at the place that the walk has reached, and how to undo the guards.
  std::vector<Range> known;
  std::vector<std::pair<uint32_t, Range>> log;
  /// For phis: what forward edges bring, what back edges are assumed to, and what they did.
  std::vector<MaybeRange> forward;
  std::vector<MaybeRange> assumed;
  std::vector<MaybeRange> returning;
  std::vector<bool> isReached;
};

Ranges::Ranges(const Function& function, const Premises& premises) {
  Walk(*this, function, premises).run();
}

} // namespace cujit::passes
