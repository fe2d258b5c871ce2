#include "cpu/cpu_target.h"

#include "codegen/emit.h"
#include "codegen/memory.h"
#include "codegen/registers.h"
#include "cpu/abi.h"
#include "cpu/control_flow.h"
#include "ir/effects.h"
#include "support/error.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace cujit::cpu {
namespace {

using codegen::Builder;
using codegen::Results;
using codegen::Values;
using ir::Op;
using llvm::Value;

void print(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::Module& module = codegen::moduleOf(builder);
  llvm::SmallVector<Value*> arguments{
      codegen::constantBytes(module, inst.detail->text + '\0', 1, 0)};
  llvm::append_range(arguments, operands);
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, true);
  builder.CreateCall(module.getOrInsertFunction(symbols::print, type), arguments)
      ->setDoesNotThrow();
}

Value* asWord(Builder& builder, Value* value) {
  if (value->getType()->isPointerTy())
    return builder.CreatePtrToInt(value, builder.getInt64Ty());
  llvm::Type* bits = builder.getIntNTy(value->getType()->getScalarSizeInBits());
  return builder.CreateZExt(builder.CreateBitCast(value, bits), builder.getInt64Ty());
}

} // namespace

llvm::LoadInst* loadFromContext(Builder& builder, Value* context, llvm::Type* type, size_t offset) {
  llvm::LoadInst* load = builder.CreateLoad(
      type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), context, offset));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(builder.getContext(), {}));
  return load;
}

Value* readLaunchRegister(Builder& builder, Value* context, ir::SpecialRegister special) {
  using enum ir::SpecialRegister;
  const auto past = [&](ir::SpecialRegister first) {
    return (static_cast<size_t>(special) - static_cast<size_t>(first)) * sizeof(uint32_t);
  };
  size_t offset = offsetof(LaunchShape, dynamicSharedBytes);
  if (special <= BlockDimZ)
    offset = offsetof(LaunchShape, block) + past(BlockDimX);
  else if (special <= GridDimZ)
    offset = offsetof(LaunchShape, grid) + past(GridDimX);
  llvm::LoadInst* load =
      loadFromContext(builder, context, builder.getInt32Ty(), offsetof(Context, shape) + offset);
  codegen::addRange(*load, special);
  return load;
}

CpuTarget::CpuTarget(const ir::Module& module, const ir::Options& options, Traits& traits)
    : module(module), traits(traits), reporters(findReporters(module)) {
  traits.name = module.root().qualifiedName;
  traits.isRecursive = codegen::measuresStack(module);
  traits.prints = ir::uses(module, Op::Print);
  layOutBuffers();
  const bool synchronizes = ir::uses(module, Op::Barrier) || ir::uses(module, Op::Warp);
  traits.isChecked =
      options.checkAll && (synchronizes || traits.usesShared || traits.localBytes != 0);
  traits.readsAtomics =
      traits.isChecked && llvm::any_of(module.functions, [&](const auto& function) {
        return function && !reporters.contains(function.get()) && readsAtomics(*function);
      });
}

void CpuTarget::layOutBuffers() {
  unsigned dynamicAlignment = 64;
  for (const uint64_t position : codegen::usedBuffers(module)) {
    const ir::Buffer& buffer = module.buffers[position];
    if (buffer.space == ir::Space::Local) {
      traits.localBytes += buffer.size;
    } else if (buffer.space == ir::Space::Shared) {
      sharedOffsets[position] = llvm::alignTo(traits.staticSharedBytes, buffer.alignment);
      traits.staticSharedBytes = sharedOffsets[position] + buffer.size;
      traits.usesShared = true;
    } else if (buffer.space == ir::Space::DynamicShared) {
      dynamicAlignment = std::max(dynamicAlignment, buffer.alignment);
      traits.usesShared = true;
    }
  }
  traits.dynamicSharedOffset = llvm::alignTo(traits.staticSharedBytes, dynamicAlignment);
}

llvm::SmallVector<llvm::Type*> CpuTarget::contextTypes(llvm::LLVMContext& llvmContext,
                                                       bool /*isRoot*/) const {
  llvm::SmallVector<llvm::Type*> types(ContextParameterCount, llvm::Type::getInt32Ty(llvmContext));
  types[ContextPointer] = llvm::PointerType::get(llvmContext, 0);
  return types;
}

void CpuTarget::beginFunction(Builder& builder, const ir::Function& function,
                              llvm::SmallVectorImpl<Value*>& parameters) {
  current = &function;
  context.assign(parameters.begin(), parameters.end());
  const bool isRoot = &function == &module.root();
  isReporter = reporters.contains(&function);
  if (isReporter) {
    builder.GetInsertBlock()->getParent()->removeFnAttr(llvm::Attribute::AlwaysInline);
    builder.GetInsertBlock()->getParent()->addFnAttr(llvm::Attribute::NoInline);
  }
  pollingInsts = findPolling(function, /*mayBeCalledInLoop=*/!isRoot && !isReporter);
  positions.clear();
  if (traits.isChecked && !isReporter) {
    for (const ir::Block* block : landmarks(function))
      positions[block] = ++positionCount;
  }
}

void CpuTarget::beginBlock(Builder& builder, const ir::Block& block) {
  if (const uint32_t position = positions.lookup(&block))
    callRuntime(builder, symbols::notePosition, builder.getVoidTy(), {builder.getInt32(position)});
  const ir::Inst& exit = *block.terminator();
  if (traits.isChecked && current == &module.root() && exit.is(Op::Return) &&
      fallsOffTheEnd(*current, exit))
    callRuntime(builder, symbols::noteEnd, builder.getVoidTy(), {});
}

void CpuTarget::beginLocalBuffer(Builder& builder, Value* address, const ir::Buffer& buffer) {
  if (traits.isChecked)
    callRuntime(builder, symbols::noteLocal, builder.getVoidTy(),
                {address, builder.getInt64(buffer.size)});
}

std::optional<Results> CpuTarget::lower(Builder& builder, const ir::Inst& inst, Values operands) {
  pollIfWaiting(builder, inst);
  switch (inst.op) {
  case Op::Special: return Results{special(builder, inst.mode<ir::SpecialRegister>())};
  case Op::Address: return Results{address(builder, inst.immediate)};
  case Op::Math:
    return codegen::callMath(builder, symbols::mathPrefix + inst.detail->text, inst, operands);
  case Op::Barrier:
  case Op::Warp:
  case Op::GridSync: return Results{synchronize(builder, inst, operands)};
  case Op::Fence:
    // One processor runs all of a block.
    builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent,
                        inst.mode<ir::FenceScope>() == ir::FenceScope::Block
                            ? llvm::SyncScope::SingleThread
                            : llvm::SyncScope::System);
    return Results{};
  case Op::Sleep: return Results{};
  case Op::Breakpoint: breakpoint(builder, inst); return Results{};
  case Op::Print: print(builder, inst, operands); return Results{};
  case Op::Store:
  case Op::Atomic: noteAccess(builder, inst, operands); return std::nullopt;
  case Op::Load:
    noteAccess(builder, inst, operands);
    if (traits.localBytes == 0 || codegen::baseOf(*inst.operands[0]).is(Op::Param))
      return std::nullopt;
    // LLVM could otherwise choose one value for a bounds check and another for the access.
    return Results{builder.CreateFreeze(codegen::lowerLoad(builder, inst, operands))};
  case Op::Call:
    if (const ir::Function& callee = module.callee(inst); callee.isExternal())
      throw TypingError(concat("'",
                               callee.qualifiedName.empty() ? callee.symbol : callee.qualifiedName,
                               "' is linked GPU code, which the CPU target cannot run."),
                        inst.location);
    return std::nullopt;
  default: return std::nullopt;
  }
}

Value* CpuTarget::special(Builder& builder, ir::SpecialRegister special) const {
  using enum ir::SpecialRegister;
  if (special <= BlockZ)
    return context[FirstThreadIndex + static_cast<size_t>(special)];
  if (special == StackRoom)
    return callRuntime(builder, symbols::stackRoom, builder.getInt32Ty(), {});
  if (special == Lane) {
    Value* rank = context[FirstThreadIndex + 2];
    rank = builder.CreateMul(rank, this->special(builder, BlockDimY));
    rank = builder.CreateAdd(rank, context[FirstThreadIndex + 1]);
    rank = builder.CreateMul(rank, this->special(builder, BlockDimX));
    return builder.CreateAnd(builder.CreateAdd(rank, context[FirstThreadIndex]), 31);
  }
  return readLaunchRegister(builder, context[ContextPointer], special);
}

Value* CpuTarget::address(Builder& builder, uint64_t position) {
  const ir::Buffer& buffer = module.buffers[position];
  if (buffer.space == ir::Space::Constant) {
    Value*& variable = constants[position];
    if (!variable)
      variable =
          codegen::constantBytes(codegen::moduleOf(builder), *buffer.contents, buffer.alignment, 0);
    return variable;
  }
  Value* shared = loadFromContext(builder, context[ContextPointer], builder.getPtrTy(),
                                  offsetof(Context, shared));
  return builder.CreateConstInBoundsGEP1_64(
      builder.getInt8Ty(), shared,
      buffer.space == ir::Space::Shared ? sharedOffsets[position] : traits.dynamicSharedOffset);
}

Value* CpuTarget::synchronize(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::ConstantInt* site = addSite(builder, inst.location);
  if (traits.isChecked) {
    for (const ir::Block* block : blocksPast(inst)) {
      if (const uint32_t position = positions.lookup(block))
        traits.bypasses.insert({site->getZExtValue(), position});
    }
  }
  const auto operand = [&](size_t position, llvm::Type* type) {
    return position < operands.size() ? builder.CreateZExt(operands[position], type)
                                      : llvm::ConstantInt::get(type, 0);
  };
  llvm::Type* word = builder.getInt32Ty();
  Value* mode = builder.getInt32(static_cast<uint32_t>(inst.immediate));
  llvm::CallInst* call = nullptr;
  if (inst.is(Op::Barrier)) {
    traits.hasBarriers = true;
    call = callRuntime(builder, symbols::barrier, word, {site, mode, operand(0, word)});
  } else if (inst.is(Op::Warp)) {
    traits.hasWarpOperations = true;
    call = callRuntime(
        builder, symbols::warp, word,
        {site, mode, operand(0, word), operand(1, builder.getInt64Ty()), operand(2, word)});
  } else {
    // Threads that raised count as having arrived, so this never has to give up.
    traits.needsFibers = traits.isCooperative = true;
    call = callRuntime(builder, symbols::gridSync, builder.getVoidTy(), {site});
  }
  // On the declaration, because LLVM takes the attribute off a call whose callee lacks it.
  call->getCalledFunction()->setConvergent();
  if (inst.is(Op::GridSync))
    return builder.getFalse();
  return inst.type == Scalar::Bool ? builder.CreateIsNotNull(call) : call;
}

void CpuTarget::noteAccess(Builder& builder, const ir::Inst& inst, Values operands) {
  const bool isGlobal =
      current == &module.root() && codegen::baseOf(*inst.operands[0]).is(Op::Param);
  if (!traits.isChecked || isReporter ||
      (isGlobal && !(inst.is(Op::Atomic) && traits.readsAtomics)))
    return;
  Access access = Access::Read;
  Value* written = builder.getInt64(0);
  if (!inst.is(Op::Load)) {
    access = inst.is(Op::Store) ? Access::Write : Access::Atomic;
    written = asWord(builder, operands.back());
  }
  const Scalar type = inst.is(Op::Load) ? inst.type : inst.operands.back()->type;
  callRuntime(builder, symbols::noteAccess, builder.getVoidTy(),
              {addSite(builder, inst.location), builder.getInt32(static_cast<uint32_t>(access)),
               operands[0], builder.getInt32(byteWidth(type)), written});
}

Values CpuTarget::threadAndBlock() const { return Values(context).slice(FirstThreadIndex, 6); }

void CpuTarget::breakpoint(Builder& builder, const ir::Inst& inst) {
  llvm::SmallVector<Value*, 7> arguments{addSite(builder, inst.location)};
  llvm::append_range(arguments, threadAndBlock());
  Value* stops = callRuntime(builder, symbols::shouldStop, builder.getInt32Ty(), arguments);
  llvm::BasicBlock* next = codegen::newBlock(builder);
  llvm::BasicBlock* trap = codegen::newBlock(builder);
  builder.CreateCondBr(builder.CreateIsNotNull(stops), trap, next);
  builder.SetInsertPoint(trap);
  codegen::callExternal(builder, "llvm.debugtrap", builder.getVoidTy(), {});
  // The debugger shows the line of the instruction after the trap.
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                          "nop", "", /*hasSideEffects=*/true));
  builder.CreateBr(next);
  builder.SetInsertPoint(next);
}

void CpuTarget::pollIfWaiting(Builder& builder, const ir::Inst& inst) {
  if (!pollingInsts.contains(&inst))
    return;
  traits.needsFibers = true;
  callRuntime(builder, symbols::poll, builder.getVoidTy(), {});
}

llvm::CallInst* CpuTarget::callRuntime(Builder& builder, const char* symbol, llvm::Type* result,
                                       Values arguments) const {
  llvm::SmallVector<Value*, 6> all{context[ContextPointer]};
  llvm::append_range(all, arguments);
  return codegen::callExternal(builder, symbol, result, all);
}

llvm::ConstantInt* CpuTarget::addSite(Builder& builder, const Location& location) {
  traits.sites.push_back(location);
  return builder.getInt32(static_cast<uint32_t>(traits.sites.size() - 1));
}

void CpuTarget::exitThread(Builder& builder) {
  // Only a device function that is being shown can get here: kernels are all that run.
  builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::trap, {});
}

llvm::SyncScope::ID CpuTarget::atomicScope(llvm::LLVMContext&, const ir::Inst& atomic) const {
  const ir::Inst& base = codegen::baseOf(*atomic.operands[0]);
  return base.is(Op::Address) ? llvm::SyncScope::SingleThread : llvm::SyncScope::System;
}

} // namespace cujit::cpu
