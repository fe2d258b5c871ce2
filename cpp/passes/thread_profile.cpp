#include "passes/thread_profile.h"

#include "passes/counted_loop.h"

#include <cmath>

namespace cujit::passes {
namespace {

/// The slope of a value that jumps about from thread to thread.
constexpr double steep = 1 << 16;
constexpr double unknownTrips = 32;
/// The rim takes at most this share of an axis at each end.
constexpr int64_t rimShare = 16;

/// slopes . coordinates + something from low to high.
struct Trend {
  std::array<double, 3> slopes{};
  double low = -INFINITY;
  double high = INFINITY;

  bool isFlat() const { return slopes == std::array<double, 3>{}; }
  Trend unbounded() const { return {slopes}; }

  Trend operator*(double factor) const {
    if (factor == 0)
      return {{}, 0, 0};
    return {{slopes[0] * factor, slopes[1] * factor, slopes[2] * factor},
            std::min(low * factor, high * factor),
            std::max(low * factor, high * factor)};
  }

  Trend operator+(const Trend& other) const {
    return {{slopes[0] + other.slopes[0], slopes[1] + other.slopes[1], slopes[2] + other.slopes[2]},
            low + other.low,
            high + other.high};
  }
};

double costOf(const Inst& inst) {
  switch (inst.op) {
  case Op::Math: return inst.type == Scalar::F32 ? 25 : 70;
  case Op::FDiv:
  case Op::Sqrt: return inst.type == Scalar::F64 ? 24 : 10;
  case Op::SDiv:
  case Op::SRem:
  case Op::UDiv:
  case Op::URem: return inst.operands[1]->isConst() ? 3 : 20;
  case Op::Phi:
  case Op::Jump:
  case Op::Hidden:
  case Op::Offset:
  case Op::SExt:
  case Op::ZExt:
  case Op::Trunc: return 0;
  default: return 1;
  }
}

class Profiler {
public:
  Profiler(ThreadProfile& profile, const Function& thread, const Ranges& ranges, const Box& box)
      : profile(profile), ranges(ranges), box(box), flow(thread), trends(thread.instCount()) {
    for (const Inst* coordinate : thread.parameters) {
      trends[coordinate->id] = {{}, 0, 0};
      trends[coordinate->id].slopes[coordinate->immediate] = 1;
    }
  }

  void run() {
    llvm::DenseMap<const Loop*, Count> counts{{nullptr, {}}};
    for (const Block* block : flow.order()) {
      const Loop* loop = flow.loopOf(block);
      if (flow.isHeader(block)) {
        const Count outer = counts.lookup(loop->parent);
        const Count own = tripsOf(*loop);
        counts[loop] = {outer.likely * own.likely, outer.most * own.most};
      }
      for (const Inst* inst : block->insts)
        visit(*inst, counts.lookup(loop));
    }
  }

private:
  struct Count {
    double likely = 1;
    double most = 1;
  };

  Count tripsOf(const Loop& loop) const {
    const std::optional<CountedLoop> counted = countLoop(loop, flow, ranges);
    if (!counted)
      return {unknownTrips, INFINITY};
    const auto most = static_cast<double>(std::max<int64_t>(counted->trips.high, 1));
    return {std::clamp(unknownTrips, static_cast<double>(counted->trips.low), most), most};
  }

  void visit(const Inst& inst, Count count) {
    trends[inst.id] = evaluate(inst);
    profile.work += costOf(inst) * count.likely;
    const bool isOpenEnded = inst.is(Op::Call) || inst.is(Op::Sleep) || inst.is(Op::InlinePtx);
    profile.mostWork += isOpenEnded ? INFINITY : std::max(costOf(inst), 0.1) * count.most;
    profile.size += costOf(inst);
    profile.hasLocalBuffers |= inst.is(Op::Address);
    if (inst.is(Op::Load) || inst.is(Op::Store) || inst.is(Op::Atomic))
      profile.accesses.push_back({&inst,
                                  byteWidth((inst.is(Op::Store) ? *inst.operands[1] : inst).type),
                                  count.likely, trends[inst.operands[0]->id].slopes});
    if ((inst.op >= Op::Eq && inst.op <= Op::ULe) || (inst.op >= Op::SMin && inst.op <= Op::URem))
      trimInterior(inst);
  }

  Trend operand(const Inst& inst, unsigned position) const {
    const Trend& trend = trends[inst.operands[position]->id];
    if (!trend.isFlat() || position > 1 || inst.is(Op::Phi))
      return trend;
    const Range range = ranges.operand(&inst, position);
    return {{}, static_cast<double>(range.low), static_cast<double>(range.high)};
  }

  Trend evaluate(const Inst& inst) const {
    const bool isByConstant = inst.operands.size() == 2 && inst.operands[1]->isConst();
    const double constant = isByConstant ? static_cast<double>(inst.operands[1]->signedValue()) : 0;
    const auto scaled = [&](double factor) { return operand(inst, 0) * factor; };
    // Neighbours mostly agree on a quotient by something large.
    const auto divided = [&](double divisor) {
      return isByConstant && divisor >= 1 && divisor < 32 ? scaled(1 / divisor).unbounded()
                                                          : Trend{};
    };
    switch (inst.op) {
    case Op::Add: return operand(inst, 0) + operand(inst, 1);
    case Op::Sub: return operand(inst, 0) + operand(inst, 1) * -1;
    case Op::Offset:
      return operand(inst, 0) + operand(inst, 1) * static_cast<double>(inst.immediate);
    case Op::Mul: return isByConstant ? scaled(constant) : erratic(inst);
    case Op::Shl: return isByConstant ? scaled(std::exp2(std::min(constant, 63.0))) : erratic(inst);
    case Op::SDiv:
    case Op::UDiv: return divided(constant);
    case Op::AShr:
    case Op::LShr: return divided(std::exp2(constant));
    case Op::SExt:
    case Op::ZExt:
    case Op::Trunc: return operand(inst, 0);
    case Op::SRem:
    case Op::URem:
    case Op::And: return operand(inst, 0).unbounded();
    case Op::SMin:
    case Op::SMax:
    case Op::Select: return likeliest(inst);
    case Op::Phi: return flow.isHeader(inst.parent) ? likeliest(inst).unbounded() : likeliest(inst);
    default: return erratic(inst);
    }
  }

  /// Of the values that it chooses between, the one nearest to the coordinate itself.
  Trend likeliest(const Inst& choice) const {
    Trend best;
    for (const Inst* value : llvm::drop_begin(choice.operands, choice.is(Op::Select) ? 1 : 0)) {
      const Trend& trend = trends[value->id];
      if (best.isFlat() || (!trend.isFlat() && std::abs(trend.low) < std::abs(best.low)))
        best = trend;
    }
    return best;
  }

  Trend erratic(const Inst& inst) const {
    Trend result;
    for (const Inst* value : inst.operands)
      for (unsigned axis = 0; axis < 3; ++axis)
        result.slopes[axis] = trends[value->id].slopes[axis] != 0 ? steep : result.slopes[axis];
    return result;
  }

  void trimInterior(const Inst& inst) {
    const Trend difference = operand(inst, 0) + operand(inst, 1) * -1;
    const bool isEquality = inst.is(Op::Eq) || inst.is(Op::Ne);
    if (inst.is(Op::SLe) || inst.is(Op::ULe) || isEquality)
      settle(difference, 1);
    if (!inst.is(Op::SLe) && !inst.is(Op::ULe))
      settle(difference, 0);
    if (inst.is(Op::ULt) || inst.is(Op::SRem))
      settle(operand(inst, 0), 0);
  }

  /// Shrinks the interior until `value >= threshold` has one outcome all over it, if that is cheap.
  void settle(Trend value, double threshold) {
    if (std::ranges::count(value.slopes, 0.0) != 2)
      return;
    const auto axis = llvm::find_if(value.slopes, std::identity()) - value.slopes.begin();
    if (value.slopes[axis] < 0) {
      value = value * -1;
      threshold = 1 - threshold;
    }
    const double firstTrue = std::ceil((threshold - value.low) / value.slopes[axis]);
    const double lastFalse = std::ceil((threshold - value.high) / value.slopes[axis]) - 1;
    const int64_t rim = lengthOf(box[axis]) / rimShare;
    const auto isWithin = [](double place, int64_t low, int64_t high) {
      return place >= static_cast<double>(low) && place <= static_cast<double>(high);
    };
    Range& interior = profile.interior[axis];
    if (isWithin(firstTrue, interior.low, box[axis].low + rim))
      interior.low = static_cast<int64_t>(firstTrue);
    else if (isWithin(lastFalse, box[axis].high - rim, interior.high))
      interior.high = static_cast<int64_t>(lastFalse);
  }

  ThreadProfile& profile;
  const Ranges& ranges;
  const Box& box;
  const ControlFlow flow;
  std::vector<Trend> trends;
};

} // namespace

ThreadProfile::ThreadProfile(const Function& thread, const Ranges& ranges, const Box& box)
    : interior(box) {
  Profiler(*this, thread, ranges, box).run();
}

} // namespace cujit::passes
