#include "passes/addresses.h"

#include "passes/low_bits.h"
#include "passes/rewrite.h"

namespace cujit::passes {
namespace {

constexpr size_t mostTerms = 6;
constexpr uint64_t widestAccess = 16;

struct Term {
  Inst* value;
  uint64_t factor;
};

/// base + terms + constant, modulo 2^64, in which regrouping is exact.
struct Sum {
  Inst* base = nullptr;
  llvm::SmallVector<Term, 3> terms;
  uint64_t constant = 0;

  void add(const Sum& other, uint64_t factor) {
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
};

class Splitter {
public:
  Inst* visit(Builder& builder, Inst& inst) {
    if (std::optional<Sum> sum = decompose(inst); sum && sum->terms.size() <= mostTerms)
      sums.try_emplace(&inst, std::move(*sum));
    if (!inst.is(Op::Load) && !inst.is(Op::Store) && !inst.is(Op::Atomic))
      return nullptr;
    // The targets know a buffer's size, and may assume that no partial address leaves it.
    if (const Sum sum = sumOf(inst.operands[0]); sum.base->is(Op::Hidden)) {
      inst.operands[0] = emit(builder, sum);
      splitCount += sum.constant != 0 && !sum.terms.empty() ? 1 : 0;
    }
    return nullptr;
  }

  unsigned splitCount = 0;

private:
  Sum sumOf(Inst* value) const {
    if (const auto found = sums.find(value); found != sums.end())
      return found->second;
    if (value->type == Scalar::Ptr)
      return {.base = value};
    if (value->isConst())
      return {.constant = static_cast<uint64_t>(value->signedValue())};
    return {.terms = {{value, 1}}};
  }

  std::optional<Sum> decompose(const Inst& inst) const {
    const auto combination = [&](uint64_t first, uint64_t second) {
      Sum sum{.base = inst.is(Op::Offset) ? sumOf(inst.operands[0]).base : nullptr};
      sum.add(sumOf(inst.operands[0]), first);
      sum.add(sumOf(inst.operands[1]), second);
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

  static Inst* emit(Builder& builder, const Sum& sum) {
    // A power of two, so that dividing by it is exact for negative factors too.
    unsigned shift = 4;
    for (const Term& term : sum.terms)
      shift = std::min<unsigned>(shift, std::countr_zero(term.factor));
    Inst* count = builder.i64(0);
    for (const Term& term : sum.terms) {
      Inst* factor = builder.i64(static_cast<int64_t>(term.factor) >> shift);
      count =
          builder.add(count, builder.mul(builder.resize(term.value, Scalar::I64, true), factor));
    }
    return builder.offset(builder.offset(sum.base, count, 1ULL << shift),
                          builder.i64(static_cast<int64_t>(sum.constant)));
  }

  llvm::DenseMap<const Inst*, Sum> sums;
};

} // namespace

unsigned splitAddresses(Function& function) {
  Splitter splitter;
  replaceInsts(function,
               [&](Builder& builder, Inst& inst) { return splitter.visit(builder, inst); });
  return splitter.splitCount;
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
