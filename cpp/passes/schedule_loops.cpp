#include "passes/schedule_loops.h"

#include "passes/counted_loop.h"

#include <llvm/ADT/SetVector.h>

namespace cujit::passes {
namespace {

/// Each one that moves holds a register for longer.
constexpr unsigned mostEarlyLoads = 12;
constexpr unsigned longestAddress = 8;
constexpr int64_t fewTrips = 4;
constexpr size_t longBody = 64;

class LoadMover {
public:
  LoadMover(const Loop& loop, const ControlFlow& flow) : loop(loop), flow(flow) {}

  unsigned run(Block* start, const Block* latch) {
    unsigned loads = 0;
    unsigned overtaking = 0;
    bool isBehindDelay = false;
    for (const Block* block : llvm::drop_begin(loop.blocks)) {
      isBehindDelay |= block != start;
      for (Inst* inst : block->insts) {
        isBehindDelay |= delays(*inst);
        if (inst->has(ir::ReadOnlyMemory) && flow.dominates(block, latch) &&
            loads < mostEarlyLoads && canMove(inst->operands[0], longestAddress)) {
          take(inst);
          ++loads;
          overtaking += isBehindDelay ? 1 : 0;
        }
      }
    }
    if (overtaking == 0)
      return 0;
    for (Block* block : llvm::drop_begin(loop.blocks))
      std::erase_if(block->insts, [&](Inst* inst) { return moving.contains(inst); });
    for (Inst* inst : moving)
      inst->parent = start;
    start->insts.insert(start->insts.begin(), moving.begin(), moving.end());
    return overtaking;
  }

private:
  /// The assembler turns these into branches, and moves nothing across.
  static bool delays(const Inst& inst) {
    return inst.is(Op::FDiv) || inst.is(Op::Sqrt) || inst.is(Op::Math) || inst.is(Op::Atomic);
  }

  bool isReady(Inst* value) const {
    return value->parent == loop.header || !flow.contains(loop, value->parent) ||
           moving.contains(value);
  }

  bool canMove(Inst* value, unsigned depth) const {
    return isReady(value) || (depth != 0 && !value->is(Op::Phi) && !value->is(Op::Extract) &&
                              effectsOf(*value) == ir::Pure && !value->is(Op::Call) &&
                              llvm::all_of(value->operands, [&](Inst* operand) {
                                return canMove(operand, depth - 1);
                              }));
  }

  void take(Inst* value) {
    if (isReady(value))
      return;
    for (Inst* operand : value->operands)
      take(operand);
    // What a guard proved about it may not hold where it goes.
    value->flags &= ~(ir::NoSignedWrap | ir::NoUnsignedWrap);
    moving.insert(value);
  }

  const Loop& loop;
  const ControlFlow& flow;
  llvm::SetVector<Inst*> moving;
};

const Block* onlyLatch(const Loop& loop, const ControlFlow& flow) {
  const llvm::ArrayRef<Block*> predecessors = flow.predecessors(loop.header);
  return predecessors.size() == 2 ? predecessors.back() : nullptr;
}

} // namespace

unsigned issueLoadsEarly(Function& function) {
  const ControlFlow flow(function);
  unsigned count = 0;
  for (const Loop& loop : flow.loops()) {
    const Block* latch = onlyLatch(loop, flow);
    if (!loop.isInnermost || !latch || loop.blocks.size() < 2 || !hasOneExit(loop, flow))
      continue;
    Block* start = loop.blocks[1];
    if (flow.dominates(start, latch) && phisOf(start).empty())
      count += LoadMover(loop, flow).run(start, latch);
  }
  return count;
}

void limitUnrolling(Function& function, const Ranges& ranges) {
  const ControlFlow flow(function);
  for (const Loop& loop : flow.loops()) {
    size_t size = 0;
    bool isSlow = false;
    for (const Block* block : loop.blocks) {
      size += block->insts.size();
      isSlow |= llvm::any_of(block->insts, [](const Inst* inst) { return inst->is(Op::Atomic); });
    }
    const std::optional<CountedLoop> counted = countLoop(loop, flow, ranges);
    // Unrolling a loop wholly can still turn a local array into registers.
    if (counted && counted->trips.isConstant() && counted->trips.high <= 32)
      continue;
    const Block* latch = onlyLatch(loop, flow);
    if (latch && (isSlow || size > longBody || (counted && counted->trips.high <= fewTrips)))
      latch->terminator()->immediate = 1;
  }
}

} // namespace cujit::passes
