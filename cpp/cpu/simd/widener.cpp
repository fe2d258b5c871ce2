#include "cpu/simd/widener.h"

#include "codegen/emit.h"
#include "cpu/simd/private_memory.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace cujit::cpu::simd {
namespace {

using llvm::Instruction;
using llvm::Value;

/// Covers complex numbers, the channels of a pixel and the coordinates of a point.
constexpr int64_t maxSpacing = 4;

uint64_t accessSize(const Instruction& access) {
  return access.getModule()->getDataLayout().getTypeAllocSize(
      llvm::getLoadStoreType(const_cast<Instruction*>(&access)));
}

/// The instruction may promise more for the one address that it was given.
llvm::Align itemAlignment(Instruction& access) {
  return llvm::commonAlignment(llvm::getLoadStoreAlignment(&access), accessSize(access));
}

/// Masks keep a load waiting, so the processor cannot run far enough ahead by itself.
void prefetchAhead(llvm::IRBuilderBase& builder, Value* address, bool isForWriting) {
  constexpr uint64_t distance = 2048;
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                          {builder.CreateConstGEP1_64(builder.getInt8Ty(), address, distance),
                           builder.getInt32(isForWriting ? 1 : 0), builder.getInt32(3),
                           builder.getInt32(1)});
}

Form accessForm(const Instruction& access, const Variation& variation) {
  const bool isLoad = llvm::isa<llvm::LoadInst>(access);
  const llvm::Type* type = isLoad ? access.getType() : access.getOperand(0)->getType();
  // Vectors of odd-sized integers are packed differently in memory.
  if (type->isIntegerTy() && type->getIntegerBitWidth() != 8 * accessSize(access))
    return Form::PerLane;
  const std::optional<int64_t> stride =
      variation.strideOf(llvm::getLoadStorePointerOperand(&access));
  const auto size = static_cast<int64_t>(accessSize(access));
  if (stride > 0 && *stride % size == 0 && *stride / size <= maxSpacing)
    return Form::Spaced;
  return isLoad && stride == 0 ? Form::Broadcast : Form::Scattered;
}

} // namespace

Form formOf(const Instruction& inst, const Variation& variation) {
  if (!variation.varies(&inst))
    return Form::Once;
  if (const auto* atomic = llvm::dyn_cast<llvm::AtomicRMWInst>(&inst)) {
    const bool adds = atomic->getOperation() == llvm::AtomicRMWInst::Add ||
                      atomic->getOperation() == llvm::AtomicRMWInst::FAdd;
    if (adds && atomic->use_empty() && !variation.varies(atomic->getPointerOperand()))
      return Form::Summed;
  }
  if (isPerLane(inst))
    return Form::PerLane;
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(inst))
    return accessForm(inst, variation);
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst)) {
    const bool hasVectorForm =
        llvm::isTriviallyVectorizable(call->getIntrinsicID()) && !call->getType()->isStructTy();
    return hasVectorForm || isLaneIndex(inst) ? Form::Vector : Form::PerLane;
  }
  return Form::Vector;
}

llvm::Type* Widener::wideType(llvm::Type* type) const {
  if (type->isVoidTy())
    return type;
  if (!type->isStructTy())
    return llvm::FixedVectorType::get(type, width);
  llvm::SmallVector<llvm::Type*, 2> members;
  for (llvm::Type* member : type->subtypes())
    members.push_back(wideType(member));
  return llvm::StructType::get(type->getContext(), members);
}

llvm::Type* Widener::typeOf(const Value* value) const {
  return variation.varies(value) ? wideType(value->getType()) : value->getType();
}

Value* Widener::operator[](Value* value) const {
  return llvm::isa<llvm::Constant>(value) ? value : values.at(value);
}

Value* Widener::vector(Value* value) const {
  return variation.varies(value) ? (*this)[value]
                                 : builder.CreateVectorSplat(width, (*this)[value]);
}

Value* Widener::asBits(Value* mask) const {
  return builder.CreateBitCast(mask, builder.getIntNTy(width));
}

Value* Widener::count(Value* mask) const {
  return builder.CreateZExtOrTrunc(
      builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, asBits(mask)), builder.getInt32Ty());
}

llvm::Constant* Widener::steps(llvm::Type* type, int64_t stride) const {
  llvm::SmallVector<llvm::Constant*, 16> items;
  for (int64_t lane = 0; lane < width; ++lane) {
    const llvm::APInt step(64, static_cast<uint64_t>(lane * stride));
    items.push_back(builder.getInt(step.sextOrTrunc(type->getIntegerBitWidth())));
  }
  return llvm::ConstantVector::get(items);
}

void Widener::defineConsecutive(const Value* value, Value* first) {
  values[value] =
      builder.CreateAdd(builder.CreateVectorSplat(width, first), steps(first->getType(), 1));
  progressions[value] = {first, builder.getTrue()};
}

void Widener::define(const Value* value, Value* wide, Value* mask) {
  values[value] = wide;
  // Progressions that no access asks about are removed as dead code.
  if (const auto stride = variation.strideOf(value); stride && variation.varies(value))
    progressions[value] = observe(wide, *stride, mask);
}

Widener::Progression Widener::progressionOf(Value* value) const {
  return variation.varies(value) ? progressions.at(value)
                                 : Progression{(*this)[value], builder.getTrue()};
}

Widener::Progression Widener::observe(Value* wide, int64_t stride, Value* mask) const {
  Value* frozen = builder.CreateFreeze(wide);
  Value* first = builder.CreateExtractElement(frozen, uint64_t{0});
  Value* expected =
      first->getType()->isPointerTy()
          ? builder.CreateGEP(builder.getInt8Ty(), first, steps(builder.getInt64Ty(), stride))
          : builder.CreateAdd(builder.CreateVectorSplat(width, first),
                              steps(first->getType(), stride));
  Value* strays = builder.CreateAnd(mask, builder.CreateICmpNE(frozen, expected));
  return {first, builder.CreateNot(any(strays))};
}

Widener::Progression Widener::derive(Instruction& inst) const {
  Value* holds = builder.getTrue();
  for (Value* operand : inst.operand_values())
    holds = builder.CreateLogicalAnd(holds, progressionOf(operand).holds);
  Value* operand = progressionOf(inst.getOperand(0)).first;
  // The first lane may be inactive, and then its bits need not be disjoint.
  if (inst.getOpcode() == Instruction::Or)
    return {builder.CreateAdd(operand, progressionOf(inst.getOperand(1)).first), holds};
  Instruction* first = copy(inst, [&](Value* value) { return progressionOf(value).first; });
  first->dropPoisonGeneratingFlags();
  if (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(inst)) {
    const int64_t span = *variation.strideOf(&inst) * (width - 1);
    const unsigned bits = operand->getType()->getIntegerBitWidth();
    if (!llvm::isIntN(bits, span))
      return {first, builder.getFalse()};
    Value* last =
        builder.CreateAdd(operand, llvm::ConstantInt::getSigned(operand->getType(), span));
    const bool isSigned = llvm::isa<llvm::SExtInst>(inst);
    if (span < 0)
      std::swap(operand, last);
    holds = builder.CreateLogicalAnd(holds, isSigned ? builder.CreateICmpSLE(operand, last)
                                                     : builder.CreateICmpULE(operand, last));
  }
  return {first, holds};
}

Instruction* Widener::copy(const Instruction& inst,
                           llvm::function_ref<Value*(Value*)> operand) const {
  Instruction* result = inst.clone();
  for (llvm::Use& use : result->operands())
    use.set(operand(use.get()));
  // What one thread's accesses cannot overlap, another lane's may.
  result->dropUnknownNonDebugMetadata(
      {llvm::LLVMContext::MD_invariant_load, llvm::LLVMContext::MD_range});
  result->setDebugLoc({});
  return builder.Insert(result);
}

void Widener::widen(Instruction& inst, Value* mask) {
  if (isLaneIndex(inst)) {
    defineConsecutive(&inst, builder.getInt64(0));
    return;
  }
  if (variation.isRowSplit(inst)) {
    splitIntoRows(llvm::cast<llvm::BinaryOperator>(inst), mask);
    return;
  }
  Value* result = nullptr;
  switch (const Form form = formOf(inst, variation)) {
  case Form::Once: result = copy(inst, [&](Value* operand) { return (*this)[operand]; }); break;
  case Form::Vector: result = vectorOperation(inst, mask); break;
  case Form::Spaced:
  case Form::Broadcast: result = regularAccess(inst, form, mask); break;
  case Form::Scattered: result = scatteredAccess(inst, mask); break;
  case Form::Summed: summedAtomic(llvm::cast<llvm::AtomicRMWInst>(inst), mask); return;
  case Form::PerLane: result = perLane(inst, mask); break;
  }
  if (variation.varies(&inst) && variation.strideOf(&inst) && variation.isLinear(inst)) {
    values[&inst] = result;
    const Progression progression = derive(inst);
    progressions[&inst] = progression;
  } else {
    define(&inst, result, mask);
  }
}

void Widener::splitIntoRows(llvm::BinaryOperator& division, Value* mask) {
  const auto [dividend, dividendHolds] = progressionOf(division.getOperand(0));
  Value* divisor = (*this)[division.getOperand(1)];
  llvm::Type* type = division.getType();
  const int64_t stride = *variation.strideOf(division.getOperand(0));
  Value* span = llvm::ConstantInt::getSigned(type, stride * (width - 1));
  // With both signs clear, signed and unsigned division agree and nothing wraps.
  Value* start = builder.CreateFreeze(dividend);
  Value* column = builder.CreateURem(start, divisor);
  Value* signs = builder.CreateOr({start, builder.CreateAdd(start, span), divisor});
  Value* fits = builder.CreateAnd(builder.CreateIsNotNeg(signs),
                                  builder.CreateICmpULT(builder.CreateAdd(column, span), divisor));
  const bool isRemainder =
      division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem;
  const Progression progression{isRemainder ? column : builder.CreateUDiv(start, divisor),
                                builder.CreateLogicalAnd(dividendHolds, fits)};
  values[&division] = choose(
      progression.holds,
      [&] {
        return builder.CreateAdd(builder.CreateVectorSplat(width, progression.first),
                                 steps(type, isRemainder ? stride : 0));
      },
      [&] { return vectorOperation(division, mask); });
  progressions[&division] = progression;
}

Value* Widener::choose(Value* usually, llvm::function_ref<Value*()> ifSo,
                       llvm::function_ref<Value*()> otherwise) const {
  llvm::BasicBlock* done = codegen::newBlock(builder);
  llvm::BasicBlock* rare = codegen::newBlock(builder);
  llvm::BasicBlock* usual = codegen::newBlock(builder);
  builder.CreateCondBr(usually, usual, rare, codegen::rarely(builder.getContext()))
      ->swapProfMetadata();
  builder.SetInsertPoint(usual);
  Value* quick = ifSo();
  builder.CreateBr(done);
  builder.SetInsertPoint(rare);
  Value* slow = otherwise();
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  if (quick->getType()->isVoidTy())
    return quick;
  llvm::PHINode* result = builder.CreatePHI(quick->getType(), 2);
  result->addIncoming(quick, usual);
  result->addIncoming(slow, rare);
  return result;
}

Value* Widener::vectorOperation(Instruction& inst, Value* mask) const {
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&inst)) {
    llvm::SmallVector<Value*, 3> arguments;
    for (const llvm::Use& use : call->args())
      arguments.push_back(call->paramHasAttr(use.getOperandNo(), llvm::Attribute::ImmArg)
                              ? use.get()
                              : vector(use.get()));
    return builder.CreateIntrinsic(wideType(inst.getType()), call->getIntrinsicID(), arguments);
  }
  if (inst.isIntDivRem()) {
    Value* divisor = vector(inst.getOperand(1));
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(inst.getOperand(1));
        !constant || constant->isMinusOne())
      divisor = builder.CreateSelect(mask, divisor, llvm::ConstantInt::get(divisor->getType(), 1));
    return builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(inst).getOpcode(),
                               vector(inst.getOperand(0)), divisor);
  }
  if (auto* offset = llvm::dyn_cast<llvm::GetElementPtrInst>(&inst)) {
    llvm::SmallVector<Value*, 2> indices;
    for (Value* index : offset->indices())
      indices.push_back((*this)[index]);
    return builder.CreateGEP(offset->getSourceElementType(), (*this)[offset->getPointerOperand()],
                             indices);
  }
  Instruction* result = copy(inst, [&](Value* operand) { return vector(operand); });
  result->mutateType(wideType(inst.getType()));
  return result;
}

Value* Widener::scatteredAccess(Instruction& access, Value* mask) const {
  Value* addresses = vector(llvm::getLoadStorePointerOperand(&access));
  if (llvm::isa<llvm::LoadInst>(access))
    return builder.CreateMaskedGather(wideType(access.getType()), addresses, itemAlignment(access),
                                      mask);
  return builder.CreateMaskedScatter(vector(access.getOperand(0)), addresses, itemAlignment(access),
                                     mask);
}

Value* Widener::spacedAccess(Instruction& access, Value* first, Value* mask) const {
  const auto stride =
      static_cast<uint64_t>(*variation.strideOf(llvm::getLoadStorePointerOperand(&access)));
  const auto spacing = static_cast<unsigned>(stride / accessSize(access));
  const unsigned length = std::bit_ceil(spacing) * width;
  // The items between the lanes' own are masked off: they may be another thread's, or not exist.
  llvm::SmallVector<int, 64> places(length, static_cast<int>(width));
  for (unsigned lane = 0; lane < width; ++lane)
    places[size_t{lane} * spacing] = static_cast<int>(lane);
  const auto spread = [&](Value* lanes) {
    return builder.CreateShuffleVector(lanes, llvm::Constant::getNullValue(lanes->getType()),
                                       places);
  };
  if (llvm::isa<llvm::StoreInst>(access))
    return builder.CreateMaskedStore(spread(vector(access.getOperand(0))), first,
                                     itemAlignment(access), spread(mask));
  Value* items = builder.CreateMaskedLoad(llvm::FixedVectorType::get(access.getType(), length),
                                          first, itemAlignment(access), spread(mask));
  return builder.CreateShuffleVector(items, llvm::createStrideMask(0, spacing, width));
}

Value* Widener::regularAccess(Instruction& access, Form form, Value* mask) const {
  const Progression address = progressionOf(llvm::getLoadStorePointerOperand(&access));
  const llvm::Align alignment = itemAlignment(access);
  const bool isStore = llvm::isa<llvm::StoreInst>(access);
  const auto regular = [&]() -> Value* {
    if (form == Form::Broadcast)
      return builder.CreateVectorSplat(
          width, builder.CreateAlignedLoad(access.getType(), address.first, alignment));
    if (variation.isStreamed(access))
      prefetchAhead(builder, address.first, isStore);
    return spacedAccess(access, address.first, mask);
  };
  return choose(address.holds, regular, [&] { return scatteredAccess(access, mask); });
}

void Widener::summedAtomic(llvm::AtomicRMWInst& atomic, Value* mask) const {
  Value* terms = vector(atomic.getValOperand());
  const auto zero = [](llvm::Type* type) {
    return llvm::ConstantExpr::getBinOpIdentity(
        type->isIntOrIntVectorTy() ? Instruction::Add : Instruction::FAdd, type);
  };
  terms = builder.CreateSelect(mask, terms, zero(terms->getType()));
  Value* sum = nullptr;
  if (atomic.isFloatingPointOperation()) {
    sum = builder.CreateFAddReduce(zero(atomic.getType()), terms);
    llvm::cast<Instruction>(sum)->setHasAllowReassoc(true);
  } else {
    sum = builder.CreateAddReduce(terms);
  }
  builder.CreateAtomicRMW(atomic.getOperation(), (*this)[atomic.getPointerOperand()], sum,
                          atomic.getAlign(), atomic.getOrdering(), atomic.getSyncScopeID());
}

Value* Widener::perLane(Instruction& inst, Value* mask) const {
  // Lanes pass through the stack, which is quicker than picking them out of registers.
  const auto isAddressable = [](const llvm::Type* type) {
    return type->isPointerTy() || type->isFloatingPointTy() || type->isIntegerTy(32) ||
           type->isIntegerTy(64);
  };
  const auto newSlot = [&](llvm::Type* type) {
    return codegen::stackSlot(builder, wideType(type), 64);
  };
  llvm::SmallDenseMap<Value*, Value*, 4> slots;
  for (Value* operand : inst.operand_values()) {
    if (variation.varies(operand) && isAddressable(operand->getType()))
      builder.CreateStore((*this)[operand], slots[operand] = newSlot(operand->getType()));
  }
  llvm::Type* type = inst.getType();
  const llvm::ArrayRef<llvm::Type*> members =
      type->isStructTy() ? type->subtypes() : llvm::ArrayRef(type);
  llvm::SmallVector<llvm::AllocaInst*, 2> results;
  for (llvm::Type* member : inst.use_empty() ? llvm::ArrayRef<llvm::Type*>() : members)
    results.push_back(newSlot(member));

  Value* active = asBits(mask);
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* done = codegen::newBlock(builder);
  llvm::BasicBlock* loop = codegen::newBlock(builder);
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* left = builder.CreatePHI(active->getType(), 2);
  Value* lane = builder.CreateZExt(
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, builder.getTrue()),
      builder.getInt64Ty());
  Instruction* own = copy(inst, [&](Value* operand) -> Value* {
    if (Value* slot = slots.lookup(operand))
      return builder.CreateLoad(operand->getType(),
                                builder.CreateGEP(operand->getType(), slot, lane));
    return variation.varies(operand) ? builder.CreateExtractElement((*this)[operand], lane)
                                     : (*this)[operand];
  });
  for (const auto [position, slot] : llvm::enumerate(results)) {
    Value* part =
        type->isStructTy() ? builder.CreateExtractValue(own, static_cast<unsigned>(position)) : own;
    if (isAddressable(part->getType()))
      builder.CreateStore(part, builder.CreateGEP(part->getType(), slot, lane));
    else
      builder.CreateStore(builder.CreateInsertElement(
                              builder.CreateLoad(slot->getAllocatedType(), slot), part, lane),
                          slot);
  }
  Value* rest =
      builder.CreateAnd(left, builder.CreateSub(left, llvm::ConstantInt::get(left->getType(), 1)));
  builder.CreateCondBr(builder.CreateIsNull(rest), done, loop);
  left->addIncoming(active, before);
  left->addIncoming(rest, loop);

  builder.SetInsertPoint(done);
  Value* result = type->isVoidTy() ? nullptr : llvm::PoisonValue::get(wideType(type));
  for (const auto [position, slot] : llvm::enumerate(results)) {
    Value* part = builder.CreateLoad(slot->getAllocatedType(), slot);
    result = type->isStructTy()
                 ? builder.CreateInsertValue(result, part, static_cast<unsigned>(position))
                 : part;
  }
  return result;
}

} // namespace cujit::cpu::simd
