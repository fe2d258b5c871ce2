#include "passes/logical_thread.h"

namespace cujit::passes {
namespace {

using ir::SpecialRegister;

bool readsRegister(const Inst* value, SpecialRegister first, unsigned axis) {
  return (value->is(Op::SExt) || value->is(Op::ZExt)) && value->operands[0]->is(Op::Special) &&
         value->operands[0]->immediate == static_cast<uint64_t>(first) + axis;
}

template <typename First, typename Second>
bool hasOperands(const Inst* value, Op op, First first, Second second) {
  return value->is(op) && ((first(value->operands[0]) && second(value->operands[1])) ||
                           (first(value->operands[1]) && second(value->operands[0])));
}

/// blockIdx * blockDim + threadIdx, in any order.
bool isCoordinate(const Inst& inst, unsigned axis, const Facts& facts) {
  const auto isRegister = [axis](SpecialRegister first) {
    return [=](const Inst* value) { return readsRegister(value, first, axis); };
  };
  const auto isBlockSize = [&](const Inst* value) {
    return value->isConst() ? facts.value(facts.layout.block(axis)) == value->immediate
                            : readsRegister(value, SpecialRegister::BlockDimX, axis);
  };
  const auto isBlockStart = [&](const Inst* value) {
    return hasOperands(value, Op::Mul, isRegister(SpecialRegister::BlockX), isBlockSize);
  };
  return inst.type == Scalar::I64 &&
         hasOperands(&inst, Op::Add, isBlockStart, isRegister(SpecialRegister::ThreadX));
}

Inst* logicalRegister(Builder& builder, const Inst& special, const Facts& facts) {
  const auto axis = static_cast<unsigned>(special.immediate % 3);
  const auto kind = static_cast<SpecialRegister>(special.immediate - axis);
  const bool isGrid = kind == SpecialRegister::GridDimX;
  Inst* value =
      readShape(builder, facts, isGrid ? facts.layout.grid(axis) : facts.layout.block(axis));
  if (kind == SpecialRegister::ThreadX || kind == SpecialRegister::BlockX)
    value = builder.binary(kind == SpecialRegister::ThreadX ? Op::URem : Op::UDiv,
                           builder.function().parameters[axis], value);
  return builder.resize(value, Scalar::I32, true);
}

} // namespace

bool areThreadsIndependent(const ir::Module& module) {
  const std::vector<uint32_t> uses = countUses(module.root());
  const auto involvesOthers = [&](const Inst& inst) {
    switch (inst.op) {
    case Op::Call:
    case Op::InlinePtx: return true;
    case Op::Atomic: return uses[inst.id] != 0;
    case Op::Load:
    case Op::Store: return inst.detail != nullptr;
    case Op::Special: return inst.mode<SpecialRegister>() >= SpecialRegister::Lane;
    case Op::Address: {
      const ir::Space space = module.buffers[inst.immediate].space;
      return space == ir::Space::Shared || space == ir::Space::DynamicShared;
    }
    default: return (effectsOf(inst) & (ir::Convergent | ir::Orders | ir::Observable)) != 0;
    }
  };
  bool isIndependent = true;
  forEachInst(module.root(), [&](const Inst& inst) { isIndependent &= !involvesOthers(inst); });
  return isIndependent;
}

Inst* readShape(Builder& builder, const Facts& facts, uint32_t slot) {
  if (const std::optional<uint64_t> value = facts.value(slot))
    return builder.i64(static_cast<int64_t>(*value));
  Inst* size = builder.emit(Op::Hidden, Scalar::I32, {}, slot);
  // Changes nothing, but tells range analysis that it is positive.
  return builder.resize(builder.binary(Op::SMax, size, builder.i32(1)), Scalar::I64, true);
}

FunctionPointer extractLogicalThread(const Function& root, const Facts& facts) {
  return buildLike(root, [&](Builder& builder) {
    for (unsigned axis = 0; axis < 3; ++axis)
      builder.function().addParameter(Scalar::I64);
    std::vector<Edge> exits;
    const ControlFlow flow(root);
    Copier(root, flow, builder, [&](Copier&, const Inst& inst) -> Inst* {
      if (inst.is(Op::Special))
        return logicalRegister(builder, inst, facts);
      if (inst.is(Op::Return) || inst.is(Op::Abort)) {
        exits.push_back({builder.block(), {}, inst.location});
        return dropped(builder);
      }
      for (unsigned axis = 0; axis < 3; ++axis)
        if (isCoordinate(inst, axis, facts))
          return builder.function().parameters[axis];
      return nullptr;
    }).copyBody();
    if (!exits.empty()) {
      joinEdges(builder, exits);
      builder.returnValues({});
    }
  });
}

void runLogicalThread(Builder& builder, const Function& thread, llvm::ArrayRef<Inst*> coordinates) {
  Block* end = nullptr;
  const ControlFlow flow(thread);
  Copier copier(thread, flow, builder, [&](Copier&, const Inst& inst) -> Inst* {
    if (!inst.is(Op::Return))
      return nullptr;
    end = builder.block();
    return dropped(builder);
  });
  for (const auto [parameter, coordinate] : llvm::zip_equal(thread.parameters, coordinates))
    copier.map(parameter, coordinate);
  copier.copyBody();
  if (end)
    builder.resume(end);
  else
    builder.enter(builder.function().newBlock());
}

} // namespace cujit::passes
