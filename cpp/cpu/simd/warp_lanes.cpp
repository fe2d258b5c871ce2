#include "cpu/simd/warp_lanes.h"

#include "codegen/emit.h"
#include "cpu/abi.h"
#include "cpu/simd/widener.h"
#include "cpu/warp.h"

namespace cujit::cpu::simd {
namespace {

using ir::WarpOp;
using llvm::Value;

/// The parameters of the runtime's function, after the context.
enum Parameter : uint8_t { Site = 1, Operation, Mask, Operand, Argument };

WarpOp operationOf(const llvm::CallInst& call) {
  return static_cast<WarpOp>(
      llvm::cast<llvm::ConstantInt>(call.getArgOperand(Operation))->getZExtValue());
}

/// Each lane's item is the one at its own index in `sources`.
Value* permute(llvm::IRBuilderBase& builder, Value* items, Value* sources) {
  sources = builder.CreateAnd(sources, warpSize - 1);
  if (llvm::isa<llvm::Constant>(sources))
    return builder.CreateShuffleVector(items, items, sources);
  Value* slot = codegen::stackSlot(builder, items->getType(), 64);
  builder.CreateStore(items, slot);
  Value* addresses = builder.CreateGEP(
      builder.getInt32Ty(), slot, builder.CreateAnd(builder.CreateFreeze(sources), warpSize - 1));
  return builder.CreateMaskedGather(items->getType(), addresses, llvm::Align(4));
}

Value* shuffle(llvm::IRBuilderBase& builder, WarpOp op, Value* items, Value* argument,
               Value* present) {
  llvm::Type* type = items->getType();
  Value* lane = builder.CreateStepVector(type);
  Value* source = builder.CreateAnd(argument, warpSize - 1);
  if (op == WarpOp::ShuffleUp)
    source = builder.CreateSub(lane, source);
  else if (op == WarpOp::ShuffleDown)
    source = builder.CreateAdd(lane, source);
  else if (op == WarpOp::ShuffleXor)
    source = builder.CreateXor(lane, source);
  Value* takesPart =
      builder.CreateIsNotNull(builder.CreateAnd(builder.CreateLShr(present, source), 1));
  Value* isInside = builder.CreateICmpULT(source, llvm::ConstantInt::get(type, warpSize));
  return builder.CreateSelect(builder.CreateLogicalAnd(isInside, takesPart),
                              permute(builder, items, source), items);
}

} // namespace

bool isWarpOperation(const llvm::Instruction& inst) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst);
  return call && call->getCalledOperand()->getName() == symbols::warp;
}

bool canWidenWarpOperation(const llvm::CallInst& call) {
  return llvm::isa<llvm::ConstantInt>(call.getArgOperand(Site)) &&
         llvm::isa<llvm::ConstantInt>(call.getArgOperand(Operation)) &&
         operationOf(call) != WarpOp::MatchAny && operationOf(call) != WarpOp::MatchAll;
}

WarpLanes::WarpLanes(llvm::IRBuilderBase& builder, const Widener& widener)
    : builder(builder), widener(widener),
      awaitedLanes(codegen::stackSlot(builder, builder.getInt32Ty(), 4)),
      awaitingSite(codegen::stackSlot(builder, builder.getInt32Ty(), 4)) {
  builder.CreateStore(builder.getInt32(0), awaitedLanes);
  builder.CreateStore(builder.getInt32(0), awaitingSite);
}

void WarpLanes::noteAwaited(llvm::CallInst& call, Value* active) {
  llvm::Type* word = builder.getInt32Ty();
  Value* named = widener[call.getArgOperand(Mask)];
  if (named->getType()->isVectorTy())
    named = builder.CreateOrReduce(
        builder.CreateSelect(active, named, llvm::Constant::getNullValue(named->getType())));
  Value* absent = builder.CreateAnd(named, builder.CreateNot(builder.CreateBitCast(active, word)));
  Value* before = builder.CreateLoad(word, awaitedLanes);
  builder.CreateStore(builder.CreateOr(before, absent), awaitedLanes);
  Value* isNew = builder.CreateIsNotNull(builder.CreateAnd(absent, builder.CreateNot(before)));
  builder.CreateStore(builder.CreateSelect(isNew, widener[call.getArgOperand(Site)],
                                           builder.CreateLoad(word, awaitingSite)),
                      awaitingSite);
}

void WarpLanes::requireNoneAwaited(Value* active) {
  llvm::Type* word = builder.getInt32Ty();
  Value* strays = builder.CreateAnd(builder.CreateLoad(word, awaitedLanes),
                                    builder.CreateBitCast(active, word));
  llvm::BasicBlock* next = codegen::newBlock(builder);
  llvm::BasicBlock* failure = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateIsNotNull(strays), failure, next,
                       codegen::rarely(builder.getContext()));
  builder.SetInsertPoint(failure);
  codegen::callExternal(builder, symbols::strandWarp, builder.getVoidTy(),
                        {builder.CreateLoad(word, awaitingSite), strays});
  builder.CreateUnreachable();
  builder.SetInsertPoint(next);
}

Value* WarpLanes::widen(llvm::CallInst& call, Value* active) {
  llvm::Type* words = widener.wideType(builder.getInt32Ty());
  const auto bitsOf = [&](Value* lanes) {
    return builder.CreateVectorSplat(warpSize, builder.CreateBitCast(lanes, builder.getInt32Ty()));
  };
  const WarpOp op = operationOf(call);
  if (op != WarpOp::ActiveMask) {
    requireNoneAwaited(active);
    noteAwaited(call, active);
  }
  if (op == WarpOp::Sync || op == WarpOp::ActiveMask)
    return bitsOf(active);
  Value* present = builder.CreateAnd(bitsOf(active), widener.vector(call.getArgOperand(Mask)));
  Value* items = builder.CreateTrunc(widener.vector(call.getArgOperand(Operand)), words);
  if (op >= WarpOp::ShuffleIndex)
    return shuffle(builder, op, items, widener.vector(call.getArgOperand(Argument)), present);

  Value* yes = builder.CreateAnd(
      bitsOf(builder.CreateLogicalAnd(active, builder.CreateIsNotNull(items))), present);
  Value* all = builder.CreateICmpEQ(yes, present);
  switch (op) {
  case WarpOp::All: return builder.CreateZExt(all, words);
  case WarpOp::Any: return builder.CreateZExt(builder.CreateIsNotNull(yes), words);
  case WarpOp::Uniform:
    return builder.CreateZExt(builder.CreateOr(all, builder.CreateIsNull(yes)), words);
  default: return yes;
  }
}

} // namespace cujit::cpu::simd
