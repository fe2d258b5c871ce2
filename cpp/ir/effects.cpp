#include "ir/effects.h"

namespace cujit::ir {

std::vector<unsigned> functionEffects(const Module& module) {
  constexpr unsigned anything = Reads | Writes | Convergent | Orders | Observable | Raises;
  const size_t count = module.functions.size();
  std::vector<unsigned> effects(count);
  std::vector<std::vector<size_t>> callers(count);
  std::vector<size_t> pending;
  for (const auto [position, function] : llvm::enumerate(module.functions)) {
    if (!function)
      continue;
    pending.push_back(position);
    if (function->isExternal())
      effects[position] = anything;
    for (const Block* block : function->blocks) {
      for (const Inst* inst : block->insts) {
        effects[position] |= effectsOf(*inst) & ~unsigned{Terminates};
        if (inst->is(Op::Call))
          callers[inst->immediate].push_back(position);
      }
    }
  }
  while (!pending.empty()) {
    const size_t callee = pending.back();
    pending.pop_back();
    for (const size_t caller : callers[callee]) {
      if ((effects[callee] & ~effects[caller]) == 0)
        continue;
      effects[caller] |= effects[callee];
      pending.push_back(caller);
    }
  }
  return effects;
}

bool uses(const Module& module, Op op) {
  const auto hasOp = [&](const Block* block) {
    return llvm::any_of(block->insts, [&](const Inst* inst) { return inst->is(op); });
  };
  return llvm::any_of(module.functions, [&](const auto& function) {
    return function && llvm::any_of(function->blocks, hasOp);
  });
}

} // namespace cujit::ir
