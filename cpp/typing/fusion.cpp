#include "typing/fusion.h"

namespace cujit::typing {
namespace {

using ir::Inst;
using ir::Op;

/// A debugger's view of a variable is not a use, or debug builds would round differently.
std::vector<uint32_t> countUses(const ir::Function& function) {
  std::vector<uint32_t> uses(function.instCount());
  for (const ir::Block* block : function.blocks)
    for (const Inst* inst : block->insts)
      if (!inst->is(Op::Bind))
        for (const Inst* operand : inst->operands)
          ++uses[operand->id];
  return uses;
}

void fuse(builtins::Context& context, Inst& sum, size_t productPosition) {
  const Inst* product = sum.operands[productPosition];
  sum.operands = {product->operands[0], product->operands[1], sum.operands[1 - productPosition]};
  if (sum.is(Op::FSub)) {
    context.location = sum.location;
    Inst*& subtracted = sum.operands[productPosition == 0 ? 2 : 0];
    subtracted = context.unary(Op::FNeg, subtracted);
  }
  sum.op = Op::Fma;
}

void shareConstants(ir::Function& function) {
  for (const ir::Block* block : function.blocks)
    for (Inst* inst : block->insts)
      for (Inst*& operand : inst->operands)
        if (operand->isConst())
          operand = function.constant(operand->type, operand->immediate);
}

} // namespace

void fuseMultiplyAdds(builtins::Context& context) {
  const std::vector<uint32_t> uses = countUses(context.function());
  const auto isFusable = [&](const Inst* inst) {
    return (context.traitsOf(inst) & builtins::Fusable) != 0;
  };
  const auto isLoneProduct = [&](const Inst* inst) {
    return inst->is(Op::FMul) && isFusable(inst) && uses[inst->id] == 1;
  };
  for (ir::Block* block : context.function().blocks) {
    context.resume(block);
    for (Inst* inst : std::exchange(block->insts, {})) {
      if ((inst->is(Op::FAdd) || inst->is(Op::FSub)) && isFusable(inst))
        if (auto* product = llvm::find_if(inst->operands, isLoneProduct);
            product != inst->operands.end())
          fuse(context, *inst, product - inst->operands.begin());
      block->insts.push_back(inst);
    }
  }
  shareConstants(context.function());
}

} // namespace cujit::typing
