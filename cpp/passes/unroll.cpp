#include "passes/unroll.h"

#include "passes/counted_loop.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace cujit::passes {
namespace {

/// In instructions: the most that one loop may become, and that all of them may add.
constexpr size_t loopLimit = 1200;
constexpr size_t functionLimit = 3000;
constexpr int64_t mostWholeTrips = 16;
constexpr int64_t factor = 4;
constexpr size_t smallBody = 64;

enum class Method : uint8_t { Keep, AtMostOnce, Whole, Fourfold };

struct Plan {
  Method method = Method::Keep;
  CountedLoop counted{};
  /// Of one iteration, once the loops inside it are unrolled.
  size_t size = 0;
  bool hasLoops = false;
  /// Iterations that come first, so that the rounds of four start at a multiple of four.
  int64_t lead = 0;
};

using Plans = llvm::DenseMap<const Loop*, Plan>;

/// Whether some load moves with the cursor through memory that does not change.
bool hasMovingLoad(const Loop& loop, const Inst* cursor) {
  llvm::SmallPtrSet<const Inst*, 16> moving{cursor};
  for (const Block* block : loop.blocks) {
    for (const Inst* inst : block->insts) {
      if (llvm::none_of(inst->operands, [&](Inst* operand) { return moving.contains(operand); }))
        continue;
      if (inst->has(ir::ReadOnlyMemory))
        return true;
      moving.insert(inst);
    }
  }
  return false;
}

Method chooseMethod(const Loop& loop, const Plan& plan, size_t budget) {
  const Range trips = plan.counted.trips;
  if (trips.high <= 1)
    return Method::AtMostOnce;
  if (plan.hasLoops)
    return Method::Keep;
  if (trips.isConstant() && trips.low <= mostWholeTrips &&
      plan.size * trips.low <= std::min(loopLimit, budget))
    return Method::Whole;
  const bool isWorthIt = plan.counted.step != 0 && plan.size <= smallBody &&
                         plan.size * 2 * factor <= budget && trips.low >= factor &&
                         trips.low <= INT32_MAX && trips.high / 2 <= trips.low &&
                         hasMovingLoad(loop, plan.counted.cursor);
  return isWorthIt ? Method::Fourfold : Method::Keep;
}

Plans planLoops(const ControlFlow& flow, const Ranges& ranges, size_t budget) {
  Plans plans;
  for (const Block* block : flow.order())
    if (const Loop* loop = flow.loopOf(block))
      plans[loop].size += block->insts.size();
  for (const Loop& loop : flow.loops()) {
    Plan& plan = plans[&loop];
    if (const auto counted = countLoop(loop, flow, ranges); counted && hasOneExit(loop, flow)) {
      plan.counted = *counted;
      plan.method = chooseMethod(loop, plan, budget);
      if (const Inst* start = counted->cursor->operands[0]; start->isConst() && counted->step == 1)
        plan.lead = static_cast<int64_t>(-start->immediate % factor);
    }
    const int64_t trips = plan.counted.trips.low;
    const size_t copies = plan.method == Method::Whole      ? trips
                          : plan.method == Method::Fourfold ? plan.lead + factor + 1
                                                            : 1;
    budget -= plan.size * (copies - 1);
    if (loop.parent) {
      plans[loop.parent].size += plan.size * copies;
      plans[loop.parent].hasLoops |=
          plan.hasLoops || plan.method == Method::Keep || plan.method == Method::Fourfold;
    }
  }
  return plans;
}

class Unroller {
public:
  Unroller(Copier& copier, const Plans& plans)
      : copier(copier), builder(copier.builder), plans(plans) {}

  void copyBlocks(llvm::ArrayRef<Block*> blocks) {
    for (Block* block : blocks) {
      const Loop* loop = copier.flow.isHeader(block) ? copier.flow.loopOf(block) : nullptr;
      const Plan plan = plans.lookup(loop);
      if (plan.method == Method::Keep)
        copier.copyBlocks(block);
      else if (plan.method == Method::AtMostOnce)
        copyAsBranch(*loop);
      else
        copyIterations(*loop, plan);
    }
  }

private:
  /// Copies the header up to its branch.
  bool enterHeader(const Loop& loop) {
    if (!copier.arrive(loop.header, false))
      return false;
    for (const Inst* inst : llvm::drop_end(loop.header->insts))
      if (!inst->is(Op::Phi))
        copier.copy(*inst);
    return true;
  }

  void runBody(const Loop& loop) {
    copier.follow(loop.header, loop.header->successors()[0]);
    copyBlocks(llvm::ArrayRef(loop.blocks).drop_front());
  }

  void iterate(const Loop& loop, int64_t count) {
    for (; count > 0 && enterHeader(loop); --count)
      runBody(loop);
  }

  void leave(const Loop& loop) { copier.follow(loop.header, loop.header->successors()[1]); }

  void copyIterations(const Loop& loop, const Plan& plan) {
    int64_t remaining = plan.counted.trips.low;
    if (plan.method == Method::Fourfold) {
      iterate(loop, plan.lead);
      remaining -= plan.lead;
      copyFourfold(loop, plan.counted, remaining / factor);
      remaining %= factor;
      if (remaining > 1 || !plan.counted.trips.isConstant())
        return copier.copyBlocks(loop.blocks);
    }
    iterate(loop, remaining);
    if (enterHeader(loop))
      leave(loop);
  }

  void copyFourfold(const Loop& loop, const CountedLoop& counted, int64_t rounds) {
    if (!copier.arrive(loop.header, false))
      return;
    const Insts starts = copier[phisOf(loop.header)];
    const int64_t lastOffset = (rounds - 1) * factor * counted.step;
    Inst* last =
        builder.add(copier[counted.cursor], builder.integer(counted.cursor->type, lastOffset));
    NewLoop unrolled(builder, starts);
    Inst* cursor =
        unrolled.phis[llvm::find(loop.header->insts, counted.cursor) - loop.header->insts.begin()];
    Block* done = continueIf(builder, counted.step > 0 ? builder.binary(Op::SLe, cursor, last)
                                                       : builder.binary(Op::SLe, last, cursor));
    copier.addEdge(loop.header, {builder.block(), unrolled.phis, builder.location});
    iterate(loop, factor);
    if (const std::vector<Edge> edges = copier.takeEdges(loop.header); !edges.empty())
      unrolled.repeat(builder, joinEdges(builder, edges));
    copier.addEdge(loop.header, {done, unrolled.phis, builder.location});
  }

  void copyAsBranch(const Loop& loop) {
    if (!enterHeader(loop))
      return;
    // Only the header's values can be used after the loop.
    Insts values;
    llvm::copy_if(loop.header->insts, std::back_inserter(values),
                  [](const Inst* inst) { return inst->type != Scalar::Void; });
    Block* skipped = continueIf(builder, copier[loop.header->terminator()->operands[0]]);
    std::vector<Edge> exits{{skipped, copier[values], builder.location}};
    runBody(loop);
    if (enterHeader(loop))
      exits.push_back({builder.block(), copier[values], builder.location});
    const Insts merged = joinEdges(builder, exits);
    for (const auto [value, copy] : llvm::zip(values, merged))
      copier.map(value, copy);
    leave(loop);
  }

  Copier& copier;
  Builder& builder;
  const Plans& plans;
};

} // namespace

unsigned unrollLoops(FunctionPointer& function, const Ranges& ranges, Unrolling how) {
  const ControlFlow flow(*function);
  const Plans plans = planLoops(flow, ranges, how == Unrolling::Freely ? functionLimit : 0);
  const auto count = static_cast<unsigned>(
      llvm::count_if(plans, [](const auto& entry) { return entry.second.method != Method::Keep; }));
  if (count == 0)
    return 0;
  function = buildLike(*function, [&](Builder& builder) {
    Copier copier(*function, flow, builder);
    for (const Inst* parameter : function->parameters)
      copier.map(parameter, builder.function().addParameter(parameter->type));
    copier.addEdge(flow.order().front(), {builder.block()});
    Unroller(copier, plans).copyBlocks(flow.order());
  });
  return count;
}

} // namespace cujit::passes
