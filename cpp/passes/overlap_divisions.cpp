#include "passes/overlap_divisions.h"

#include <llvm/ADT/SetVector.h>

namespace cujit::passes {
namespace {

/// Between these, no quotient, remainder or reciprocal overflows or loses bits to underflow.
constexpr double smallest = 0x1p-60;
constexpr double largest = 0x1p60;
constexpr unsigned fewestToOverlap = 3;

bool hasSlowPath(const Inst& inst) {
  return (inst.is(Op::FDiv) || inst.is(Op::Sqrt)) && inst.type == Scalar::F32;
}

/// Instructions that depend on a slow path, and the first one that needs their true values.
struct Run {
  llvm::SetVector<const Inst*> members;
  unsigned slowCount = 0;
  const Inst* end = nullptr;
};

void findRuns(const Block& block, std::deque<Run>& runs) {
  Run run;
  for (const Inst* inst : block.insts) {
    const bool isDependent =
        llvm::any_of(inst->operands, [&](Inst* x) { return run.members.contains(x); });
    const bool isPlain = effectsOf(*inst) == ir::Pure && !inst->is(Op::Call) &&
                         inst->type != Scalar::Void &&
                         !(inst->detail && !inst->detail->results.empty());
    if (inst == block.terminator() || (isDependent && !isPlain)) {
      run.end = inst;
      if (Run finished = std::exchange(run, {}); finished.slowCount >= fewestToOverlap)
        runs.push_back(std::move(finished));
    } else if (isDependent || hasSlowPath(*inst)) {
      run.members.insert(inst);
      run.slowCount += hasSlowPath(*inst) ? 1 : 0;
    }
  }
}

Inst* estimate(Builder& builder, const std::string& instruction, Inst* value) {
  auto detail = std::make_shared<const ir::Detail>(
      ir::Detail{instruction + ".approx.ftz.f32 %0, %1;", "=f,f", {Scalar::F32}});
  return builder.results(builder.emit(Op::InlinePtx, Scalar::Void, {value}, 1, detail)).front();
}

Inst* fma(Builder& builder, Inst* a, Inst* b, Inst* c) {
  return builder.emit(Op::Fma, Scalar::F32, {a, b, c});
}

Inst* quotient(Builder& builder, Inst* dividend, Inst* divisor) {
  Inst* negated = builder.unary(Op::FNeg, divisor);
  Inst* inverse = estimate(builder, "rcp", divisor);
  inverse =
      fma(builder, inverse, fma(builder, negated, inverse, builder.real(Scalar::F32, 1)), inverse);
  Inst* guess = builder.binary(Op::FMul, dividend, inverse);
  return fma(builder, inverse, fma(builder, negated, guess, dividend), guess);
}

Inst* root(Builder& builder, Inst* value) {
  Inst* inverse = estimate(builder, "rsqrt", value);
  Inst* guess = builder.binary(Op::FMul, value, inverse);
  Inst* error = fma(builder, builder.unary(Op::FNeg, guess), guess, value);
  return fma(builder, error, builder.binary(Op::FMul, inverse, builder.real(Scalar::F32, 0.5)),
             guess);
}

/// As a balanced tree, since a chain would be as slow as what it replaces.
Inst* extreme(Builder& builder, Op op, llvm::ArrayRef<Inst*> values) {
  if (values.size() == 1)
    return values.front();
  Inst* first = extreme(builder, op, values.take_front(values.size() / 2));
  return builder.binary(op, first, extreme(builder, op, values.drop_front(values.size() / 2)));
}

/// A NaN may slip through, and gives a NaN either way.
Inst* areOrdinary(Builder& builder, llvm::ArrayRef<Inst*> values) {
  Inst* noneSmall = builder.binary(Op::FLe, builder.real(Scalar::F32, smallest),
                                   extreme(builder, Op::FMin, values));
  return builder.bitAnd(noneSmall, builder.binary(Op::FLe, extreme(builder, Op::FMax, values),
                                                  builder.real(Scalar::F32, largest)));
}

class Overlapper {
public:
  explicit Overlapper(const std::deque<Run>& runs) {
    for (const Run& run : runs) {
      ending[run.end] = &run;
      members.insert(run.members.begin(), run.members.end());
    }
  }

  Inst* copy(Copier& copier, const Inst& inst) {
    if (const Run* run = ending.lookup(&inst))
      settle(copier, *run);
    if (!hasSlowPath(inst) || !members.contains(&inst))
      return nullptr;
    Builder& builder = copier.builder;
    const Insts operands = copier[inst.operands];
    for (Inst* operand : operands)
      magnitudes.push_back(inst.is(Op::Sqrt) ? operand : builder.unary(Op::FAbs, operand));
    return inst.is(Op::Sqrt) ? root(builder, operands[0])
                             : quotient(builder, operands[0], operands[1]);
  }

private:
  void settle(Copier& copier, const Run& run) {
    Builder& builder = copier.builder;
    const Location location = builder.location;
    Block* redo = continueIf(builder, areOrdinary(builder, std::exchange(magnitudes, {})));
    std::array<Edge, 2> edges{Edge{builder.block(), {}, location}, Edge{redo, {}, location}};
    builder.resume(redo);
    for (const Inst* member : run.members) {
      edges[0].values.push_back(copier[member]);
      copier.map(member, copier.duplicate(*member));
      edges[1].values.push_back(copier[member]);
    }
    const Insts settled = joinEdges(builder, edges);
    for (const auto [member, value] : llvm::zip(run.members, settled))
      copier.map(member, value);
  }

  llvm::DenseMap<const Inst*, const Run*> ending;
  llvm::DenseSet<const Inst*> members;
  Insts magnitudes;
};

} // namespace

unsigned overlapDivisions(FunctionPointer& function) {
  const ControlFlow flow(*function);
  std::deque<Run> runs;
  for (const Block* block : flow.order())
    if (flow.loopOf(block))
      findRuns(*block, runs);
  unsigned count = 0;
  for (const Run& run : runs)
    count += run.slowCount;
  if (count != 0) {
    Overlapper overlapper(runs);
    function = copyFunction(
        *function, [&](Copier& copier, const Inst& inst) { return overlapper.copy(copier, inst); });
  }
  return count;
}

} // namespace cujit::passes
