#include "codegen/memory.h"

#include "codegen/emit.h"
#include "support/error.h"

namespace cujit::codegen {
namespace {

using ir::AtomicOp;
using llvm::AtomicRMWInst;
using llvm::Value;

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

llvm::Align alignmentOf(const ir::Inst& access) {
  return llvm::Align(std::max<uint64_t>(access.immediate, 1));
}

llvm::Align naturalAlignment(const Value* value) {
  return llvm::Align(value->getType()->getScalarSizeInBits() / 8);
}

std::optional<AtomicRMWInst::BinOp> singleInstruction(AtomicOp op) {
  switch (op) {
  case AtomicOp::Add: return AtomicRMWInst::Add;
  case AtomicOp::FAdd: return AtomicRMWInst::FAdd;
  case AtomicOp::And: return AtomicRMWInst::And;
  case AtomicOp::Or: return AtomicRMWInst::Or;
  case AtomicOp::Xor: return AtomicRMWInst::Xor;
  case AtomicOp::SMin: return AtomicRMWInst::Min;
  case AtomicOp::SMax: return AtomicRMWInst::Max;
  case AtomicOp::UMin: return AtomicRMWInst::UMin;
  case AtomicOp::UMax: return AtomicRMWInst::UMax;
  case AtomicOp::Exchange: return AtomicRMWInst::Xchg;
  default: return std::nullopt;
  }
}

Value* asInteger(Builder& builder, Value* value) {
  return builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getScalarSizeInBits()));
}

/// Returns the bits that were in memory.
Value* compareAndSwap(Builder& builder, Value* address, Value* expected, Value* desired,
                      llvm::SyncScope::ID scope) {
  Value* pair = builder.CreateAtomicCmpXchg(address, expected, desired, naturalAlignment(desired),
                                            relaxed, relaxed, scope);
  return builder.CreateExtractValue(pair, 0);
}

Value* updatedValue(Builder& builder, AtomicOp op, Value* old, Value* operand) {
  llvm::Type* type = old->getType();
  const auto replaceIf = [&](Value* holds) { return builder.CreateSelect(holds, operand, old); };
  switch (op) {
  case AtomicOp::FMin: return replaceIf(builder.CreateFCmpOLT(operand, old));
  case AtomicOp::FMax: return replaceIf(builder.CreateFCmpOGT(operand, old));
  case AtomicOp::FNanMin:
  case AtomicOp::FNanMax: {
    Value* wins = op == AtomicOp::FNanMin ? builder.CreateFCmpOLT(operand, old)
                                          : builder.CreateFCmpOGT(operand, old);
    return replaceIf(builder.CreateOr(wins, builder.CreateFCmpUNO(old, old)));
  }
  case AtomicOp::Increment: {
    Value* next = builder.CreateAdd(old, llvm::ConstantInt::get(type, 1));
    return builder.CreateSelect(builder.CreateICmpUGE(old, operand),
                                llvm::ConstantInt::get(type, 0), next);
  }
  case AtomicOp::Decrement: {
    // Zero wraps to the largest number, so one comparison covers both reasons to start again.
    Value* next = builder.CreateSub(old, llvm::ConstantInt::get(type, 1));
    return builder.CreateSelect(builder.CreateICmpUGE(next, operand), operand, next);
  }
  default: CUJIT_UNREACHABLE("an atomic operation has no lowering");
  }
}

/// Retries until no other thread came between. Writes nothing if the value would not change.
Value* swapLoop(Builder& builder, AtomicOp op, Value* address, Value* operand,
                llvm::SyncScope::ID scope) {
  llvm::Type* integer = builder.getIntNTy(operand->getType()->getScalarSizeInBits());
  Value* first = builder.CreateAlignedLoad(integer, address, naturalAlignment(operand),
                                           /*isVolatile=*/true);
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* done = newBlock(builder);
  llvm::BasicBlock* attempt = newBlock(builder);
  llvm::BasicBlock* compute = newBlock(builder);
  builder.CreateBr(compute);

  builder.SetInsertPoint(compute);
  llvm::PHINode* seen = builder.CreatePHI(integer, 2);
  Value* old = builder.CreateBitCast(seen, operand->getType());
  Value* desired = asInteger(builder, updatedValue(builder, op, old, operand));
  builder.CreateCondBr(builder.CreateICmpEQ(desired, seen), done, attempt);

  builder.SetInsertPoint(attempt);
  Value* found = compareAndSwap(builder, address, seen, desired, scope);
  builder.CreateCondBr(builder.CreateICmpEQ(found, seen), done, compute);
  seen->addIncoming(first, before);
  seen->addIncoming(found, attempt);

  builder.SetInsertPoint(done);
  return old;
}

} // namespace

llvm::StringRef cacheHint(const ir::Inst& inst) {
  return inst.detail ? llvm::StringRef(inst.detail->text) : llvm::StringRef();
}

llvm::LoadInst* lowerLoad(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::LLVMContext& context = builder.getContext();
  llvm::LoadInst* load = builder.CreateAlignedLoad(llvmType(context, inst.type), operands[0],
                                                   alignmentOf(inst), !cacheHint(inst).empty());
  if (inst.has(ir::ReadOnlyMemory))
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(context, {}));
  return load;
}

llvm::StoreInst* lowerStore(Builder& builder, const ir::Inst& inst, Values operands) {
  return builder.CreateAlignedStore(operands[1], operands[0], alignmentOf(inst),
                                    !cacheHint(inst).empty());
}

Value* lowerAtomic(Builder& builder, const ir::Inst& inst, Values operands,
                   llvm::SyncScope::ID scope) {
  const auto op = inst.mode<AtomicOp>();
  Value* address = operands[0];
  Value* operand = operands.back();
  llvm::Type* type = operand->getType();
  if (op == AtomicOp::CompareAndSwap) {
    Value* expected = asInteger(builder, operands[1]);
    return builder.CreateBitCast(
        compareAndSwap(builder, address, expected, asInteger(builder, operand), scope), type);
  }
  const auto opcode = singleInstruction(op);
  if (!opcode)
    return swapLoop(builder, op, address, operand, scope);
  if (op == AtomicOp::Exchange)
    operand = asInteger(builder, operand);
  return builder.CreateBitCast(
      builder.CreateAtomicRMW(*opcode, address, operand, naturalAlignment(operand), relaxed, scope),
      type);
}

} // namespace cujit::codegen
