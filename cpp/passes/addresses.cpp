#include "passes/addresses.h"

#include "passes/low_bits.h"
#include "passes/rewrite.h"
#include "passes/sums.h"

namespace cujit::passes {
namespace {

constexpr uint64_t widestAccess = 16;

Inst* emit(Builder& builder, const Sum& sum) {
  // A power of two, so that dividing by it is exact for negative factors too.
  unsigned shift = 4;
  for (const Term& term : sum.terms)
    shift = std::min<unsigned>(shift, std::countr_zero(term.factor));
  Inst* count = builder.i64(0);
  for (const Term& term : sum.terms) {
    Inst* factor = builder.i64(static_cast<int64_t>(term.factor) >> shift);
    count = builder.add(count, builder.mul(builder.resize(term.value, Scalar::I64, true), factor));
  }
  return builder.offset(builder.offset(sum.base, count, 1ULL << shift),
                        builder.i64(static_cast<int64_t>(sum.constant)));
}

} // namespace

unsigned splitAddresses(Function& function) {
  const Sums sums(function);
  unsigned count = 0;
  replaceInsts(function, [&](Builder& builder, Inst& inst) -> Inst* {
    if (!inst.is(Op::Load) && !inst.is(Op::Store) && !inst.is(Op::Atomic))
      return nullptr;
    // The targets know a buffer's size, and may assume that no partial address leaves it.
    if (const Sum sum = sums.of(inst.operands[0]); sum.base->is(Op::Hidden)) {
      inst.operands[0] = emit(builder, sum);
      count += sum.constant != 0 && !sum.terms.empty() ? 1 : 0;
    }
    return nullptr;
  });
  return count;
}

unsigned raiseAlignments(Function& function, const Facts& facts) {
  const LowBits lowBits(function, facts);
  unsigned count = 0;
  forEachInst(function, [&](Inst& inst) {
    if (!inst.is(Op::Load) && !inst.is(Op::Store))
      return;
    const uint64_t alignment =
        std::min(uint64_t{1} << lowBits[inst.operands[0]].zeros(), widestAccess);
    count += alignment > inst.immediate ? 1 : 0;
    inst.immediate = std::max(inst.immediate, alignment);
  });
  return count;
}

} // namespace cujit::passes
