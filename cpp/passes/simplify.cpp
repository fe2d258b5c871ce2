#include "passes/simplify.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Hashing.h>

namespace cujit::passes {
namespace {

/// Replaces each phi that merges one value with itself. One round settles a level of nested loops.
void removeTrivialPhis(Function& function) {
  std::vector<Inst*> equals(function.instCount());
  const auto resolve = [&](Inst* value) {
    while (equals[value->id])
      value = equals[value->id];
    return value;
  };
  const auto onlyValue = [&](const Inst* phi) -> Inst* {
    Inst* only = nullptr;
    for (Inst* operand : phi->operands) {
      Inst* value = resolve(operand);
      if (value != phi && only && value != only)
        return nullptr;
      only = value == phi ? only : value;
    }
    return only;
  };
  bool hasAny = false;
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (const Block* block : function.blocks)
      for (const Inst* phi : phisOf(block))
        if (Inst* only = equals[phi->id] ? nullptr : onlyValue(phi)) {
          equals[phi->id] = only;
          hasChanged = hasAny = true;
        }
  if (hasAny)
    replaceInsts(function,
                 [&](Builder&, Inst& inst) { return equals[inst.id] ? resolve(&inst) : nullptr; });
}

bool hasConstantOperand(const Inst* inst, Op op) {
  return inst->is(op) && inst->operands[1]->isConst();
}

bool isNot(const Inst* inst) { return inst->is(Op::Xor) && inst->operands[1]->isConst(-1); }

Inst* invert(Builder& builder, Inst* value) {
  if (isNot(value))
    return value->operands[0];
  const auto swapped = [&](Op op) {
    return builder.binary(op, value->operands[1], value->operands[0]);
  };
  switch (value->op) {
  case Op::Eq: return swapped(Op::Ne);
  case Op::Ne: return swapped(Op::Eq);
  case Op::SLt: return swapped(Op::SLe);
  case Op::SLe: return swapped(Op::SLt);
  case Op::ULt: return swapped(Op::ULe);
  case Op::ULe: return swapped(Op::ULt);
  default: return nullptr;
  }
}

/// x != 0 and x < 0, as floor division tests its remainder.
bool impliesNonzero(const Inst* test, const Inst* nonzero) {
  return test->is(Op::SLt) && nonzero->is(Op::Ne) && test->operands == nonzero->operands;
}

/// Algebra that looks through an operand, which the builder leaves alone.
Inst* combine(Builder& builder, Op op, Inst* left, Inst* right) {
  switch (op) {
  case Op::Sub:
    if (!right->isConst())
      return nullptr;
    right = builder.sub(builder.zero(right->type), right);
    if (!hasConstantOperand(left, Op::Add))
      return builder.add(left, right);
    [[fallthrough]];
  case Op::Add:
    if (!right->isConst() || !hasConstantOperand(left, Op::Add))
      return nullptr;
    return builder.add(left->operands[0], builder.add(left->operands[1], right));
  case Op::Xor: return right->isConst(-1) ? invert(builder, left) : nullptr;
  case Op::And:
    if (impliesNonzero(left, right))
      return left;
    return impliesNonzero(right, left) ? right : nullptr;
  case Op::Ne:
    if (right->isConst(0) && left->is(Op::ZExt) && left->operands[0]->type == Scalar::Bool)
      return left->operands[0];
    return nullptr;
  default: return nullptr;
  }
}

struct SameComputation : llvm::DenseMapInfo<Inst*> {
  static unsigned getHashValue(const Inst* inst) {
    uint64_t hash = inst->immediate * 64 + static_cast<uint64_t>(inst->op);
    for (const Inst* operand : inst->operands)
      hash = hash * 1000003 + operand->id;
    return llvm::DenseMapInfo<uint64_t>::getHashValue(hash);
  }

  static bool isEqual(const Inst* a, const Inst* b) {
    const auto isMarker = [](const Inst* x) {
      return x == getEmptyKey() || x == getTombstoneKey();
    };
    if (a == b || isMarker(a) || isMarker(b))
      return a == b;
    const bool hasSameDetail =
        a->detail && b->detail
            ? a->detail->text == b->detail->text && a->detail->constraints == b->detail->constraints
            : a->detail == b->detail;
    return a->op == b->op && a->type == b->type && a->immediate == b->immediate &&
           a->operands == b->operands && a->has(ir::Approximate) == b->has(ir::Approximate) &&
           hasSameDetail;
  }
};

bool dependsOnlyOnOperands(const Inst& inst) {
  if (inst.is(Op::Load))
    return inst.has(ir::ReadOnlyMemory);
  return !inst.is(Op::Call) && (effectsOf(inst) & ~unsigned{ir::Guarded}) == 0;
}

class ValueNumbering {
public:
  Inst* copy(Copier& copier, const Inst& inst) {
    if (!dependsOnlyOnOperands(inst))
      return nullptr;
    Builder& builder = copier.builder;
    const size_t firstNew = builder.function().instCount();
    Inst* value = nullptr;
    if (inst.operands.size() == 2)
      value = combine(builder, inst.op, copier[inst.operands[0]], copier[inst.operands[1]]);
    value = value ? value : copier.duplicate(inst);
    if (value->id < firstNew || value->isConst())
      return value;
    if (ir::isCommutative(value->op) && !value->operands[1]->isConst() &&
        value->operands[1]->id < value->operands[0]->id)
      std::swap(value->operands[0], value->operands[1]);
    return reuse(copier, value, inst.parent);
  }

private:
  Inst* reuse(const Copier& copier, Inst* value, const Block* block) {
    const auto [entry, isNew] = available.try_emplace(value, value, block);
    auto& [earlier, itsBlock] = entry->second;
    // Blocks come in the dominator tree's order, so one that is left is never needed again.
    if (!isNew && !copier.flow.dominates(itsBlock, block))
      entry->second = {value, block};
    return earlier;
  }

  llvm::DenseMap<Inst*, std::pair<Inst*, const Block*>, SameComputation> available;
};

bool mustStay(const Inst& inst) {
  return inst.is(Op::Call) || (effectsOf(inst) & ~unsigned{ir::Reads | ir::Guarded}) != 0;
}

} // namespace

void removeDeadCode(Function& function) {
  std::vector<bool> isLive(function.instCount());
  std::vector<const Inst*> pending;
  const auto keep = [&](const Inst* inst) {
    if (!isLive[inst->id])
      pending.push_back(inst);
    isLive[inst->id] = true;
  };
  forEachInst(function, [&](const Inst& inst) {
    if (mustStay(inst))
      keep(&inst);
  });
  while (!pending.empty()) {
    const Inst* inst = pending.back();
    pending.pop_back();
    llvm::for_each(inst->operands, keep);
  }
  for (Block* block : function.blocks)
    std::erase_if(block->insts, [&](const Inst* inst) { return !isLive[inst->id]; });
}

void simplify(FunctionPointer& function) {
  removeTrivialPhis(*function);
  ValueNumbering numbering;
  function = copyFunction(
      *function, [&](Copier& copier, const Inst& inst) { return numbering.copy(copier, inst); });
  removeTrivialPhis(*function);
  removeDeadCode(*function);
}

} // namespace cujit::passes
