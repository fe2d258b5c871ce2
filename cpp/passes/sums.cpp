#include "passes/sums.h"

namespace cujit::passes {

void Sum::add(const Sum& other, uint64_t factor) {
  constant += other.constant * factor;
  for (const Term& term : other.terms) {
    auto* place = llvm::partition_point(
        terms, [&](const Term& own) { return own.value->id < term.value->id; });
    if (place == terms.end() || place->value != term.value)
      place = terms.insert(place, {term.value, 0});
    place->factor += term.factor * factor;
  }
  llvm::erase_if(terms, [](const Term& term) { return term.factor == 0; });
}

Sums::Sums(const Function& function) {
  // Longer sums stay whole, which keeps the work linear.
  constexpr size_t mostTerms = 6;
  forEachInst(function, [&](const Inst& inst) {
    if (std::optional<Sum> sum = decompose(inst); sum && sum->terms.size() <= mostTerms)
      sums.try_emplace(&inst, std::move(*sum));
  });
}

Sum Sums::of(Inst* value) const {
  if (const auto found = sums.find(value); found != sums.end())
    return found->second;
  if (value->type == Scalar::Ptr)
    return {.base = value};
  if (value->isConst())
    return {.constant = static_cast<uint64_t>(value->signedValue())};
  return {.terms = {{value, 1}}};
}

std::optional<Sum> Sums::decompose(const Inst& inst) const {
  const auto combination = [&](uint64_t first, uint64_t second) {
    Sum sum{.base = inst.is(Op::Offset) ? of(inst.operands[0]).base : nullptr};
    sum.add(of(inst.operands[0]), first);
    sum.add(of(inst.operands[1]), second);
    return sum;
  };
  if (inst.is(Op::Offset))
    return combination(1, inst.immediate);
  if (inst.type != Scalar::I64 || inst.operands.size() != 2)
    return std::nullopt;
  const Inst* right = inst.operands[1];
  if (inst.is(Op::Add) || inst.is(Op::Sub))
    return combination(1, inst.is(Op::Add) ? 1 : ~0ULL);
  if (right->isConst() && (inst.is(Op::Mul) || (inst.is(Op::Shl) && right->immediate < 64)))
    return combination(inst.is(Op::Mul) ? right->immediate : 1ULL << right->immediate, 0);
  return std::nullopt;
}

} // namespace cujit::passes
