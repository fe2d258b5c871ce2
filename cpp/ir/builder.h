// Appends instructions to a function, folding constants and identities on the way.
#pragma once

#include "ir/ir.h"

namespace cujit::ir {

class Builder {
public:
  explicit Builder(Function& function) : target(&function) {}

  Function& function() const { return *target; }
  Block* block() const { return current; }
  /// Gives the block the next place in the function, and continues in it.
  void enter(Block* block);
  /// Continues in a block that has its place and no terminator yet.
  void resume(Block* block) { current = block; }

  /// May return an existing value instead of a new instruction.
  Inst* emit(Op op, Scalar type, llvm::ArrayRef<Inst*> operands, uint64_t immediate = 0,
             std::shared_ptr<const Detail> detail = nullptr, uint8_t flags = 0);
  template <typename Enum>
    requires std::is_enum_v<Enum>
  Inst* emit(Op op, Scalar type, llvm::ArrayRef<Inst*> operands, Enum mode) {
    return emit(op, type, operands, static_cast<uint64_t>(mode));
  }

  Inst* integer(Scalar type, int64_t value) const {
    return target->constant(type, static_cast<uint64_t>(value));
  }
  Inst* i32(int64_t value) const { return integer(Scalar::I32, value); }
  Inst* i64(int64_t value) const { return integer(Scalar::I64, value); }
  Inst* boolean(bool value) const { return integer(Scalar::Bool, value ? 1 : 0); }
  Inst* zero(Scalar type) const { return integer(type, 0); }
  Inst* real(Scalar type, double value) const;

  Inst* unary(Op op, Inst* operand) { return emit(op, operand->type, {operand}); }
  /// Comparisons yield Bool, and the rest the operands' type.
  Inst* binary(Op op, Inst* left, Inst* right);
  Inst* add(Inst* a, Inst* b) { return binary(Op::Add, a, b); }
  Inst* sub(Inst* a, Inst* b) { return binary(Op::Sub, a, b); }
  Inst* mul(Inst* a, Inst* b) { return binary(Op::Mul, a, b); }
  Inst* bitAnd(Inst* a, Inst* b) { return binary(Op::And, a, b); }
  Inst* bitOr(Inst* a, Inst* b) { return binary(Op::Or, a, b); }
  Inst* bitXor(Inst* a, Inst* b) { return binary(Op::Xor, a, b); }
  Inst* bitNot(Inst* a) { return bitXor(a, integer(a->type, -1)); }
  Inst* eq(Inst* a, Inst* b) { return binary(Op::Eq, a, b); }
  Inst* ne(Inst* a, Inst* b) { return binary(Op::Ne, a, b); }
  Inst* slt(Inst* a, Inst* b) { return binary(Op::SLt, a, b); }
  Inst* ult(Inst* a, Inst* b) { return binary(Op::ULt, a, b); }
  Inst* isNegative(Inst* a) { return slt(a, zero(a->type)); }
  Inst* select(Inst* condition, Inst* ifTrue, Inst* ifFalse) {
    return emit(Op::Select, ifTrue->type, {condition, ifTrue, ifFalse});
  }
  /// Extends or truncates an integer.
  Inst* resize(Inst* value, Scalar type, bool isSigned);
  Inst* bitcast(Inst* value, Scalar type) { return emit(Op::Bitcast, type, {value}); }

  Inst* offset(Inst* pointer, Inst* count, uint64_t bytesPerCount = 1) {
    return emit(Op::Offset, Scalar::Ptr, {pointer, count}, bytesPerCount);
  }
  Inst* load(Scalar type, Inst* pointer, unsigned alignment) {
    return emit(Op::Load, type, {pointer}, alignment);
  }
  void store(Inst* pointer, Inst* value, unsigned alignment) {
    emit(Op::Store, Scalar::Void, {pointer, value}, alignment);
  }
  Inst* special(SpecialRegister which) { return emit(Op::Special, Scalar::I32, {}, which); }
  /// Every result of an instruction that lists them in its detail.
  Insts results(Inst* inst);

  /// With no operands yet: see addIncoming.
  Inst* phi(Scalar type) { return append(Op::Phi, type, {}); }
  void jump(Block* destination);
  /// Always a Branch, since the caller may have made phis for both edges.
  void branch(Inst* condition, Block* ifTrue, Block* ifFalse);
  void returnValues(llvm::ArrayRef<Inst*> values) { append(Op::Return, Scalar::Void, values); }
  void abort() { append(Op::Abort, Scalar::Void, {}); }

  /// Given to each new instruction.
  Location location;

private:
  Inst* append(Op op, Scalar type, llvm::ArrayRef<Inst*> operands);
  Inst* simplify(Op op, Scalar type, llvm::ArrayRef<Inst*> operands);
  Inst* simplifyResize(Op op, Scalar type, Inst* value);

  Function* target;
  Block* current = nullptr;
};

void addIncoming(Inst* phi, Inst* value, Block* from);

std::shared_ptr<const Detail> makeDetail(std::string text, std::vector<Scalar> results = {});

bool isComparison(Op op);
bool isCommutative(Op op);

} // namespace cujit::ir
