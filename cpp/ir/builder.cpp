#include "ir/builder.h"

#include "ir/fold.h"
#include "support/error.h"

namespace cujit::ir {
namespace {

/// The operand or constant that an integer operation is known to equal. Constants are on the right.
Inst* integerIdentity(const Builder& builder, Op op, Inst* left, Inst* right) {
  const bool isSame = left == right;
  const bool isZero = right->isConst(0);
  const bool isAllOnes = right->isConst(-1);
  const auto when = [](bool holds, Inst* value) { return holds ? value : nullptr; };
  switch (op) {
  case Op::Add:
  case Op::Shl:
  case Op::LShr:
  case Op::AShr: return when(isZero, left);
  case Op::Sub:
  case Op::Xor: return isSame ? builder.zero(left->type) : when(isZero, left);
  case Op::Mul: return isZero ? right : when(right->isConst(1), left);
  case Op::And: return isZero ? right : when(isSame || isAllOnes, left);
  case Op::Or: return isAllOnes ? right : when(isSame || isZero, left);
  case Op::SDiv:
  case Op::UDiv: return when(right->isConst(1), left);
  case Op::SRem:
  case Op::URem: return right->isConst(1) ? builder.zero(left->type) : nullptr;
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax: return when(isSame, left);
  case Op::Eq:
  case Op::SLe:
  case Op::ULe: return isSame ? builder.boolean(true) : nullptr;
  case Op::Ne: return isSame ? builder.boolean(false) : nullptr;
  case Op::SLt: return isSame || (isZero && left->is(Op::ZExt)) ? builder.boolean(false) : nullptr;
  case Op::ULt: return isSame || isZero ? builder.boolean(false) : nullptr;
  default: return nullptr;
  }
}

Inst* selectIdentity(Inst* condition, Inst* ifTrue, Inst* ifFalse) {
  if (condition->isConst())
    return condition->immediate != 0 ? ifTrue : ifFalse;
  if (ifTrue->type == Scalar::Bool && ifTrue->isConst(-1) && ifFalse->isConst(0))
    return condition;
  return ifTrue == ifFalse ? ifTrue : nullptr;
}

} // namespace

bool isComparison(Op op) {
  return (op >= Op::Eq && op <= Op::ULe) || (op >= Op::FEq && op <= Op::FNe);
}

bool isCommutative(Op op) {
  return (op >= Op::Add && op <= Op::UMax && op != Op::Sub) || op == Op::Eq || op == Op::Ne;
}

void addIncoming(Inst* phi, Inst* value, Block* from) {
  phi->operands.push_back(value);
  phi->blocks.push_back(from);
}

std::shared_ptr<const Detail> makeDetail(std::string text, std::vector<Scalar> results) {
  return std::make_shared<const Detail>(
      Detail{.text = std::move(text), .results = std::move(results)});
}

void Builder::enter(Block* block) {
  target->blocks.push_back(block);
  current = block;
}

Inst* Builder::append(Op op, Scalar type, llvm::ArrayRef<Inst*> operands) {
  Inst* inst = target->newInst(op, type);
  inst->operands.assign(operands.begin(), operands.end());
  inst->parent = current;
  inst->location = location;
  current->insts.push_back(inst);
  return inst;
}

Inst* Builder::emit(Op op, Scalar type, llvm::ArrayRef<Inst*> operands, uint64_t immediate,
                    std::shared_ptr<const Detail> detail, uint8_t flags) {
  if (const auto bits = foldConstants(op, type, operands))
    return target->constant(type, *bits);
  if (isCommutative(op) && operands[0]->isConst())
    return emit(op, type, {operands[1], operands[0]}, immediate, std::move(detail), flags);
  if (Inst* simpler = simplify(op, type, operands))
    return simpler;
  Inst* inst = append(op, type, operands);
  inst->immediate = immediate;
  inst->detail = std::move(detail);
  inst->flags = flags;
  return inst;
}

Inst* Builder::simplify(Op op, Scalar type, llvm::ArrayRef<Inst*> operands) {
  switch (op) {
  case Op::Select: return selectIdentity(operands[0], operands[1], operands[2]);
  case Op::Offset: return operands[1]->isConst(0) ? operands[0] : nullptr;
  case Op::SExt:
  case Op::ZExt:
  case Op::Trunc: return simplifyResize(op, type, operands[0]);
  case Op::Bitcast:
  case Op::FCast: return operands[0]->type == type ? operands[0] : nullptr;
  case Op::Check: return operands[0]->isConst(-1) ? operands[0] : nullptr;
  default: break;
  }
  if (op < Op::Add || op > Op::ULe || operands.size() != 2)
    return nullptr;
  CUJIT_ASSERT(operands[0]->type == operands[1]->type, nameOf(op), " has mixed operands");
  return integerIdentity(*this, op, operands[0], operands[1]);
}

Inst* Builder::simplifyResize(Op op, Scalar type, Inst* value) {
  if (value->type == type)
    return value;
  if (!value->is(Op::SExt) && !value->is(Op::ZExt))
    return nullptr;
  if (op == Op::ZExt && value->is(Op::SExt))
    return nullptr;
  return resize(value->operands[0], type, value->is(Op::SExt));
}

Inst* Builder::real(Scalar type, double value) const {
  return target->constant(type, floatToBits(type, value));
}

Inst* Builder::binary(Op op, Inst* left, Inst* right) {
  return emit(op, isComparison(op) ? Scalar::Bool : left->type, {left, right});
}

Inst* Builder::resize(Inst* value, Scalar type, bool isSigned) {
  if (bitWidth(type) < bitWidth(value->type))
    return emit(Op::Trunc, type, {value});
  return emit(isSigned ? Op::SExt : Op::ZExt, type, {value});
}

Insts Builder::results(Inst* inst) {
  Insts values;
  for (const auto [position, type] : llvm::enumerate(inst->detail->results))
    values.push_back(type == Scalar::Void ? nullptr : emit(Op::Extract, type, {inst}, position));
  return values;
}

void Builder::jump(Block* destination) {
  append(Op::Jump, Scalar::Void, {})->blocks = {destination};
}

void Builder::branch(Inst* condition, Block* ifTrue, Block* ifFalse) {
  append(Op::Branch, Scalar::Void, {condition})->blocks = {ifTrue, ifFalse};
}

} // namespace cujit::ir
