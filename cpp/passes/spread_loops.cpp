#include "passes/spread_loops.h"

#include "passes/counted_loop.h"
#include "passes/memory_use.h"
#include "passes/rewrite.h"
#include "passes/sums.h"

namespace cujit::passes {
namespace {

/// What comes before the loop will run for each iteration, so it has to be short.
constexpr size_t longestPrologue = 24;

/// Where one array's accesses lie: stride * cursor + fixed terms + something within a window.
struct Footprint {
  Sum fixed;
  Range window;
};

class Independence {
public:
  Independence(const Function& thread, const ControlFlow& flow, const Ranges& ranges,
               const Loop& loop, const CountedLoop& counted)
      : flow(flow), ranges(ranges), loop(loop), counted(counted), memory(thread), sums(thread) {}

  /// Whether the instruction lets a thread's iterations run in any order.
  bool allows(const Inst& inst) {
    if (!inst.is(Op::Load) && !inst.is(Op::Store) && !inst.is(Op::Atomic))
      return (effectsOf(inst) & (ir::Writes | ir::Observable | ir::Raises)) == 0;
    const Region& region = memory.regionOf(inst.operands[0]);
    if (!region.isWritten())
      return true;
    if (!flow.contains(loop, inst.parent) || region.escapes || region.hasBuffer)
      return false;
    if (!region.isLoaded && !region.isStored)
      return inst.mode<ir::AtomicOp>() <= ir::AtomicOp::FMax &&
             inst.immediate == region.atomics.front()->immediate;
    const std::optional<Footprint> own = footprintOf(inst);
    if (!own)
      return false;
    Footprint& all = footprints.try_emplace(&region, *own).first->second;
    all.window = all.window.join(own->window);
    return all.fixed.base == own->fixed.base && all.fixed.terms == own->fixed.terms && isApart(all);
  }

private:
  std::optional<Footprint> footprintOf(const Inst& access) const {
    const Sum address = sums.of(access.operands[0]);
    const auto exactly = [](uint64_t value) { return Range::exactly(static_cast<int64_t>(value)); };
    const Scalar type = (access.is(Op::Store) ? *access.operands[1] : access).type;
    std::optional<Range> window =
        rangeWithoutWrap(Op::Add, Scalar::I64, exactly(address.constant), {0, byteWidth(type) - 1});
    Sum fixed{.base = address.base};
    for (const Term& term : address.terms) {
      if (term.value == counted.cursor || !flow.contains(loop, term.value->parent)) {
        fixed.terms.push_back(term);
        continue;
      }
      const auto part =
          rangeWithoutWrap(Op::Mul, Scalar::I64, ranges.of(term.value), exactly(term.factor));
      window =
          window && part ? rangeWithoutWrap(Op::Add, Scalar::I64, *window, *part) : std::nullopt;
    }
    return window && address.base->is(Op::Hidden) ? std::optional(Footprint{fixed, *window})
                                                  : std::nullopt;
  }

  /// Whether one step of the cursor clears the window.
  bool isApart(const Footprint& footprint) const {
    const auto real = [](auto value) { return static_cast<double>(static_cast<int64_t>(value)); };
    return llvm::any_of(footprint.fixed.terms, [&](const Term& term) {
      const double stride = std::abs(real(term.factor));
      return term.value == counted.cursor && stride < INT32_MAX &&
             stride * real(counted.step) > real(footprint.window.high) - real(footprint.window.low);
    });
  }

  const ControlFlow& flow;
  const Ranges& ranges;
  const Loop& loop;
  const CountedLoop& counted;
  const MemoryUse memory;
  const Sums sums;
  llvm::DenseMap<const Region*, Footprint> footprints;
};

/// How far past the coordinate the cursor starts.
std::optional<int64_t> startOffset(const Inst* start, const Inst* coordinate) {
  if (start->is(Op::Add) && start->operands[0] == coordinate && start->operands[1]->isConst() &&
      std::abs(start->operands[1]->signedValue() / 2) < INT16_MAX)
    return start->operands[1]->signedValue();
  return start == coordinate ? std::optional(0) : std::nullopt;
}

void runOnce(Function& thread, Inst& cursor, Inst* coordinate, int64_t offset, int64_t length) {
  const auto insertBefore = [&](Block* block, size_t position, auto build) {
    const std::vector<Inst*> rest(block->insts.begin() + static_cast<ptrdiff_t>(position),
                                  block->insts.end());
    block->insts.resize(position);
    Builder builder(thread);
    builder.resume(block);
    builder.location = rest.front()->location;
    Inst* value = build(builder);
    llvm::append_range(block->insts, rest);
    return value;
  };
  // Any other use of the coordinate means the thread that would have run this iteration.
  Inst* owner = insertBefore(thread.blocks.front(), 0, [&](Builder& builder) {
    return builder.binary(Op::URem, coordinate, builder.i64(length));
  });
  forEachInst(thread, [&](Inst& inst) {
    if (&inst != owner)
      std::ranges::replace(inst.operands, coordinate, owner);
  });
  for (const size_t edge : {0, 1})
    cursor.operands[edge] = insertBefore(
        cursor.blocks[edge], cursor.blocks[edge]->insts.size() - 1, [&](Builder& builder) {
          return edge == 0 ? builder.add(coordinate, builder.i64(offset))
                           : builder.emit(Op::Add, Scalar::I64, {&cursor, builder.i64(INT32_MAX)},
                                          0, nullptr, ir::NoSignedWrap);
        });
}

} // namespace

std::optional<int64_t> spreadLoop(Function& thread, const Ranges& ranges, unsigned axis,
                                  int64_t length, int64_t longest) {
  const ControlFlow flow(thread);
  // Whatever else a thread does has no effect, so there is one outermost loop.
  const auto isOutermost = [](const Loop& loop) { return loop.parent == nullptr; };
  if (llvm::count_if(flow.loops(), isOutermost) != 1)
    return std::nullopt;
  const Loop& loop = *llvm::find_if(flow.loops(), isOutermost);
  const std::optional<CountedLoop> counted = countLoop(loop, flow, ranges);
  if (!counted || counted->step != length || !hasOneExit(loop, flow) ||
      phisOf(loop.header).size() != 1)
    return std::nullopt;
  Inst& cursor = *loop.header->insts.front();
  const Inst& test = *loop.header->terminator()->operands[0];
  const std::optional<int64_t> offset = startOffset(cursor.operands[0], thread.parameters[axis]);
  const Range bound = ranges.operand(&test, 1);
  if (!offset || cursor.operands.size() != 2 || !test.is(Op::SLt) || !bound.isConstant() ||
      !Range{length + *offset + 1, longest + *offset}.contains(bound))
    return std::nullopt;

  Independence independence(thread, flow, ranges, loop, *counted);
  bool isIndependent = true;
  size_t prologue = 0;
  forEachInst(thread, [&](const Inst& inst) {
    isIndependent = isIndependent && independence.allows(inst);
    prologue += inst.is(Op::Hidden) || flow.contains(loop, inst.parent) ? 0
                : inst.is(Op::Math)                                     ? 10
                                                                        : 1;
  });
  if (!isIndependent || prologue > longestPrologue)
    return std::nullopt;
  runOnce(thread, cursor, thread.parameters[axis], *offset, length);
  return bound.low - *offset;
}

} // namespace cujit::passes
