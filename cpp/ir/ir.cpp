#include "ir/ir.h"

#include "ir/fold.h"

#include <llvm/Support/MathExtras.h>

#include <array>

namespace cujit::ir {

const char* nameOf(Op op) {
#define CUJIT_OP_TEXT(name, effects) #name,
  static constexpr std::array names{CUJIT_IR_OPS(CUJIT_OP_TEXT)};
#undef CUJIT_OP_TEXT
  return names[static_cast<size_t>(op)];
}

unsigned effectsOf(const Inst& inst) {
#define CUJIT_OP_EFFECTS(name, effects) static_cast<unsigned>(effects),
  static constexpr std::array table{CUJIT_IR_OPS(CUJIT_OP_EFFECTS)};
#undef CUJIT_OP_EFFECTS
  const unsigned effects = table[static_cast<size_t>(inst.op)];
  if (inst.is(Op::Warp) && inst.mode<WarpOp>() == WarpOp::Sync)
    return effects | Reads | Writes | Orders;
  if (inst.is(Op::InlinePtx) && inst.immediate != 0)
    return Pure;
  return effects;
}

int64_t Inst::signedValue() const { return llvm::SignExtend64(immediate, bitWidth(type)); }

double Inst::floatValue() const { return floatFromBits(type, immediate); }

Inst* Function::newInst(Op op, Scalar type) {
  Inst& inst = instStorage.emplace_back();
  inst.op = op;
  inst.type = type;
  inst.id = static_cast<uint32_t>(instStorage.size() - 1);
  return &inst;
}

Block* Function::newBlock() {
  Block& block = blockStorage.emplace_back();
  block.id = static_cast<uint32_t>(blockStorage.size() - 1);
  return &block;
}

Inst* Function::addParameter(Scalar type) {
  Inst* parameter = newInst(Op::Param, type);
  parameter->immediate = parameters.size();
  parameters.push_back(parameter);
  return parameter;
}

Inst* Function::constant(Scalar type, uint64_t bits) {
  bits &= llvm::maskTrailingOnes<uint64_t>(bitWidth(type));
  Inst*& known = constants[{static_cast<unsigned>(type), bits}];
  if (!known) {
    known = newInst(Op::Const, type);
    known->immediate = bits;
  }
  return known;
}

std::unique_ptr<Function> Function::emptyCopy() const {
  auto copy = std::make_unique<Function>();
  copy->symbol = symbol;
  copy->qualifiedName = qualifiedName;
  copy->location = location;
  copy->convention = convention;
  copy->inlining = inlining;
  copy->argumentTypes = argumentTypes;
  copy->returnType = returnType;
  copy->results = results;
  copy->variables = variables;
  return copy;
}

} // namespace cujit::ir
