#include "passes/low_bits.h"

namespace cujit::passes {
namespace {

KnownBits lowest(unsigned count, uint64_t bits) {
  count = std::min(count, KnownBits::most);
  return {count, bits & ((1ULL << count) - 1)};
}

KnownBits constant(uint64_t bits) { return lowest(KnownBits::most, bits); }

KnownBits either(KnownBits a, KnownBits b) {
  return lowest(
      std::min({a.count, b.count, static_cast<unsigned>(std::countr_zero(a.bits ^ b.bits))}),
      a.bits);
}

KnownBits sum(KnownBits a, KnownBits b) {
  return lowest(std::min(a.count, b.count), a.bits + b.bits);
}

KnownBits product(KnownBits a, KnownBits b) {
  return lowest(std::min(a.count + b.zeros(), b.count + a.zeros()), a.bits * b.bits);
}

KnownBits masked(KnownBits a, KnownBits b) {
  return lowest(std::max({std::min(a.count, b.count), a.zeros(), b.zeros()}), a.bits & b.bits);
}

} // namespace

LowBits::LowBits(const Function& function, const Facts& facts, llvm::ArrayRef<KnownBits> parameters)
    : known(function.instCount()) {
  for (const Inst* parameter : function.parameters)
    known[parameter->id] =
        parameter->immediate < parameters.size() ? parameters[parameter->immediate] : KnownBits{};
  const ControlFlow flow(function);
  // Knowledge only shrinks, a bit or more at a time.
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (const Block* block : flow.order()) {
      for (const Inst* inst : block->insts) {
        const KnownBits found = evaluate(*inst, facts);
        std::optional<KnownBits>& entry = known[inst->id];
        const KnownBits merged = entry ? either(*entry, found) : found;
        hasChanged |= inst->is(Op::Phi) && flow.isHeader(block) && entry != merged;
        entry = merged;
      }
    }
  }
}

KnownBits LowBits::operator[](const Inst* value) const {
  if (value->isConst())
    return lowest(bitWidth(value->type), value->immediate);
  return value->id < known.size() ? known[value->id].value_or(KnownBits{}) : KnownBits{};
}

KnownBits LowBits::evaluate(const Inst& inst, const Facts& facts) const {
  const auto operand = [&](size_t i) { return (*this)[inst.operands[i]]; };
  switch (inst.op) {
  case Op::Hidden:
    return lowest(std::countr_one(facts[inst.immediate].mask), facts[inst.immediate].bits);
  case Op::Add: return sum(operand(0), operand(1));
  case Op::Sub: return sum(operand(0), product(operand(1), constant(~0ULL)));
  case Op::Mul: return product(operand(0), operand(1));
  case Op::Offset: return sum(operand(0), product(operand(1), constant(inst.immediate)));
  case Op::Shl:
    return inst.operands[1]->isConst()
               ? product(operand(0), constant(1ULL << inst.operands[1]->immediate % 64))
               : KnownBits{};
  case Op::And: return masked(operand(0), operand(1));
  case Op::SRem:
  case Op::URem: return lowest(std::min(operand(0).count, operand(1).zeros()), operand(0).bits);
  case Op::SExt:
  case Op::ZExt:
  case Op::Trunc: return lowest(std::min(operand(0).count, bitWidth(inst.type)), operand(0).bits);
  case Op::Select: return either(operand(1), operand(2));
  case Op::SMin:
  case Op::SMax: return either(operand(0), operand(1));
  case Op::Phi: {
    std::optional<KnownBits> merged;
    for (const Inst* value : inst.operands)
      if (value->isConst() || known[value->id])
        merged = merged ? either(*merged, (*this)[value]) : (*this)[value];
    return merged.value_or(KnownBits{});
  }
  default: return {};
  }
}

} // namespace cujit::passes
