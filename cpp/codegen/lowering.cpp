#include "codegen/lowering.h"

#include "codegen/arithmetic.h"
#include "codegen/debug_info.h"
#include "codegen/debug_steps.h"
#include "codegen/emit.h"
#include "codegen/failure_paths.h"
#include "codegen/memory.h"
#include "codegen/signature.h"
#include "ir/effects.h"
#include "support/error.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/NoFolder.h>

namespace cujit::codegen {
namespace {

using ir::Convention;
using ir::Op;
using llvm::Value;

/// Statuses of Numba's device ABI.
enum Status : int8_t { Returned = 0, Raised = -1 };

class ModuleLowering {
public:
  ModuleLowering(const ir::Module& module, const ir::Options& options, Target& target,
                 llvm::Module& into)
      : module(module), options(options), target(target), into(into),
        effects(ir::functionEffects(module)), declared(module.functions.size()) {
    if (options.debug || options.lineinfo)
      debugInfo.emplace(module, options, target, into);
  }

  /// Declares the function on first use, and queues its body.
  llvm::Function* functionAt(size_t position);
  void lowerQueuedBodies();

  const ir::Module& module;
  const ir::Options& options;
  Target& target;
  llvm::Module& into;
  const std::vector<unsigned> effects;
  std::optional<ModuleDebugInfo> debugInfo;

private:
  std::vector<llvm::Function*> declared;
  std::vector<size_t> queued;
};

class FunctionLowering {
public:
  FunctionLowering(ModuleLowering& parent, const ir::Function& source, llvm::Function& function)
      : parent(parent), target(parent.target), source(source), function(function),
        convention(conventionOf(parent.module, source)), builder(function.getContext()),
        results(source.instCount()), starts(source.blockCount()), ends(source.blockCount()),
        fails(findFailurePaths(source)) {}

  void run();

private:
  void takeParameters();
  void allocateLocalBuffers();
  void lowerBlock(const ir::Block& block);
  void completePhis();
  Results lowerInst(const ir::Inst& inst);
  Results lowerCall(const ir::Inst& call, Values operands);
  void abortOnFailure(Value* status);
  void lowerTerminator(const ir::Inst& inst);
  void lowerReturn(Values values);
  void lowerAbort();
  Value* valueOf(const ir::Inst& inst);
  llvm::SmallVector<Value*, 4> operandsOf(const ir::Inst& inst);

  ModuleLowering& parent;
  Target& target;
  const ir::Function& source;
  llvm::Function& function;
  const Convention convention;
  llvm::IRBuilder<llvm::NoFolder> builder;
  llvm::SmallVector<Value*, 4> context;
  std::vector<Results> results;
  /// One block of the source may become several.
  std::vector<llvm::BasicBlock*> starts;
  std::vector<llvm::BasicBlock*> ends;
  const std::vector<bool> fails;
  llvm::DenseMap<uint64_t, Value*> localBuffers;
  std::optional<FunctionDebugInfo> debugInfo;
};

llvm::Function* ModuleLowering::functionAt(size_t position) {
  llvm::Function*& function = declared[position];
  if (function)
    return function;
  const ir::Function& source = *module.functions[position];
  llvm::SmallVector<llvm::Type*> contextTypes;
  if (!source.isExternal())
    contextTypes = target.contextTypes(into.getContext(), position == 0);
  function = declareFunction(source, conventionOf(module, source), contextTypes, into);
  if (effects[position] & ir::Convergent)
    function->setConvergent();
  if (source.isExternal())
    return function;
  if (position != 0)
    function->setLinkage(llvm::GlobalValue::InternalLinkage);
  if (source.inlining != ir::Inlining::Default && !options.debug)
    function->addFnAttr(llvm::Attribute::AlwaysInline);
  queued.push_back(position);
  return function;
}

void ModuleLowering::lowerQueuedBodies() {
  while (!queued.empty()) {
    const size_t position = queued.back();
    queued.pop_back();
    FunctionLowering(*this, *module.functions[position], *declared[position]).run();
  }
  if (debugInfo)
    debugInfo->finish();
}

/// A back edge's immediate is the unroll count, where 1 forbids unrolling.
llvm::MDNode* unrollHint(Builder& builder, uint64_t count) {
  llvm::LLVMContext& context = builder.getContext();
  llvm::SmallVector<llvm::Metadata*, 2> hint{llvm::MDString::get(
      context, count == 1 ? "llvm.loop.unroll.disable" : "llvm.loop.unroll.count")};
  if (count != 1)
    hint.push_back(llvm::ConstantAsMetadata::get(builder.getInt32(static_cast<uint32_t>(count))));
  llvm::MDNode* loop =
      llvm::MDNode::getDistinct(context, {nullptr, llvm::MDNode::get(context, hint)});
  loop->replaceOperandWith(0, loop);
  return loop;
}

void FunctionLowering::run() {
  builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", &function));
  for (const ir::Block* block : source.blocks)
    starts[block->id] = llvm::BasicBlock::Create(builder.getContext(), "", &function);
  takeParameters();
  target.beginFunction(builder, source, context);
  allocateLocalBuffers();
  if (parent.debugInfo && source.inlining != ir::Inlining::Library)
    debugInfo.emplace(*parent.debugInfo, source, builder, target.threadAndBlock());
  builder.CreateBr(starts[source.blocks.front()->id]);
  for (const ir::Block* block : source.blocks)
    lowerBlock(*block);
  completePhis();
  if (debugInfo && parent.options.debug)
    shapeForStepping(function);
}

void FunctionLowering::takeParameters() {
  unsigned position = convention == Convention::Device ? 1 : 0;
  for (const ir::Inst* parameter : source.parameters)
    results[parameter->id] = {fromPassed(builder, function.getArg(position++), parameter->type)};
  while (position < function.arg_size())
    context.push_back(function.getArg(position++));
}

void FunctionLowering::allocateLocalBuffers() {
  for (const ir::Block* block : source.blocks) {
    for (const ir::Inst* inst : block->insts) {
      if (!inst->is(Op::Address) || localBuffers.contains(inst->immediate))
        continue;
      const ir::Buffer& buffer = parent.module.buffers[inst->immediate];
      if (buffer.space != ir::Space::Local)
        continue;
      auto* bytes = llvm::ArrayType::get(builder.getInt8Ty(), std::max<uint64_t>(buffer.size, 1));
      Value* address = stackSlot(builder, bytes, buffer.alignment);
      localBuffers[inst->immediate] = address;
      target.beginLocalBuffer(builder, address, buffer);
    }
  }
}

void FunctionLowering::lowerBlock(const ir::Block& block) {
  builder.SetInsertPoint(starts[block.id]);
  builder.SetCurrentDebugLocation({});
  llvm::ArrayRef<ir::Inst*> insts = block.insts;
  for (; insts.front()->is(Op::Phi); insts = insts.drop_front()) {
    const ir::Inst& phi = *insts.front();
    results[phi.id] = {builder.CreatePHI(llvmType(builder.getContext(), phi.type),
                                         static_cast<unsigned>(phi.operands.size()))};
  }
  for (const ir::Inst* inst : insts) {
    if (debugInfo)
      debugInfo->moveTo(*inst);
    if (inst == insts.front())
      target.beginBlock(builder, block);
    if (inst == block.terminator())
      lowerTerminator(*inst);
    else
      results[inst->id] = lowerInst(*inst);
  }
  ends[block.id] = builder.GetInsertBlock();
}

void FunctionLowering::completePhis() {
  for (const ir::Block* block : source.blocks) {
    for (const ir::Inst* inst : block->insts) {
      if (!inst->is(Op::Phi))
        break;
      auto* phi = llvm::cast<llvm::PHINode>(valueOf(*inst));
      for (const auto [operand, from] : llvm::zip(inst->operands, inst->blocks)) {
        CUJIT_ASSERT(ends[from->id], "a phi in ", source.symbol, " names a block that is gone");
        phi->addIncoming(valueOf(*operand), ends[from->id]);
      }
    }
  }
}

Results FunctionLowering::lowerInst(const ir::Inst& inst) {
  if (inst.is(Op::Extract))
    return {results[inst.operands[0]->id][inst.immediate]};
  if (inst.is(Op::Address) && localBuffers.contains(inst.immediate))
    return {localBuffers[inst.immediate]};
  const auto operands = operandsOf(inst);
  if (std::optional<Results> lowered = target.lower(builder, inst, operands))
    return std::move(*lowered);
  switch (inst.op) {
  case Op::Load: return {lowerLoad(builder, inst, operands)};
  case Op::Store: lowerStore(builder, inst, operands); return {};
  case Op::Atomic:
    return {lowerAtomic(builder, inst, operands, target.atomicScope(builder.getContext(), inst))};
  case Op::Call: return lowerCall(inst, operands);
  case Op::Bind:
    if (debugInfo)
      debugInfo->bind(inst, operands);
    return {};
  default: return {lowerArithmetic(builder, inst, operands)};
  }
}

Results FunctionLowering::lowerCall(const ir::Inst& call, Values operands) {
  const ir::Function& callee = parent.module.callee(call);
  const bool hasStatus = conventionOf(parent.module, callee) == Convention::Device;
  llvm::SmallVector<Value*, 16> arguments;
  if (hasStatus) {
    // cujit's own functions never touch the pointer unless they have results.
    arguments.push_back(callee.results.empty() ? llvm::ConstantPointerNull::get(builder.getPtrTy())
                                               : allocateResults(builder, callee.results));
  }
  for (Value* operand : operands)
    arguments.push_back(toPassed(builder, operand));
  if (!callee.isExternal())
    llvm::append_range(arguments, context);

  llvm::CallInst* returned = builder.CreateCall(parent.functionAt(call.immediate), arguments);
  if (!hasStatus)
    return unpackResults(builder, returned, callee.results);
  if (parent.effects[call.immediate] & ir::Raises)
    abortOnFailure(returned);
  return loadResults(builder, arguments[0], callee.results);
}

void FunctionLowering::abortOnFailure(Value* status) {
  Value* failed = builder.CreateICmpNE(status, builder.getInt32(Returned));
  llvm::BasicBlock* next = newBlock(builder);
  llvm::BasicBlock* failure = newBlock(builder);
  builder.CreateCondBr(failed, failure, next, rarely(builder.getContext()));
  builder.SetInsertPoint(failure);
  lowerAbort();
  builder.SetInsertPoint(next);
}

void FunctionLowering::lowerTerminator(const ir::Inst& inst) {
  const auto start = [&](size_t position) { return starts[inst.blocks[position]->id]; };
  const auto aborts = [&](size_t position) { return fails[inst.blocks[position]->id]; };
  llvm::Instruction* branch = nullptr;
  switch (inst.op) {
  case Op::Return: lowerReturn(operandsOf(inst)); return;
  case Op::Abort: lowerAbort(); return;
  case Op::Jump: branch = builder.CreateBr(start(0)); break;
  default:
    branch = builder.CreateCondBr(valueOf(*inst.operands[0]), start(0), start(1));
    if (aborts(0) != aborts(1)) {
      branch->setMetadata(llvm::LLVMContext::MD_prof, rarely(builder.getContext()));
      if (aborts(1))
        branch->swapProfMetadata();
    }
  }
  if (inst.immediate != 0)
    branch->setMetadata(llvm::LLVMContext::MD_loop, unrollHint(builder, inst.immediate));
}

void FunctionLowering::lowerReturn(Values values) {
  if (convention == Convention::Device) {
    storeResults(builder, function.getArg(0), source.results, values);
    builder.CreateRet(builder.getInt32(Returned));
  } else if (function.getReturnType()->isVoidTy()) {
    builder.CreateRetVoid();
  } else {
    builder.CreateRet(packResults(builder, function.getReturnType(), values));
  }
}

void FunctionLowering::lowerAbort() {
  switch (convention) {
  case Convention::Kernel: builder.CreateRetVoid(); return;
  case Convention::Device:
    builder.CreateRet(llvm::ConstantInt::getSigned(builder.getInt32Ty(), Raised));
    return;
  case Convention::C:
    target.exitThread(builder);
    builder.CreateUnreachable();
    return;
  }
}

Value* FunctionLowering::valueOf(const ir::Inst& inst) {
  if (!inst.isConst()) {
    CUJIT_ASSERT(!results[inst.id].empty(), "a ", ir::nameOf(inst.op), " in ", source.symbol,
                 " is used where it has no value");
    return results[inst.id].front();
  }
  const llvm::APInt bits(bitWidth(inst.type), inst.immediate);
  switch (inst.type) {
  case Scalar::F32:
  case Scalar::F64:
    return llvm::ConstantFP::get(
        builder.getContext(),
        llvm::APFloat(llvmType(builder.getContext(), inst.type)->getFltSemantics(), bits));
  case Scalar::Ptr:
    return llvm::ConstantExpr::getIntToPtr(builder.getInt(bits), builder.getPtrTy());
  default: return builder.getInt(bits);
  }
}

llvm::SmallVector<Value*, 4> FunctionLowering::operandsOf(const ir::Inst& inst) {
  llvm::SmallVector<Value*, 4> operands;
  for (const ir::Inst* operand : inst.operands)
    operands.push_back(valueOf(*operand));
  return operands;
}

/// libNVVM inlines whatever the growth, which is exponential in the depth of the calls. Returns how
/// many instructions a call of the function may become.
size_t limitInlining(llvm::Function& function, llvm::DenseMap<llvm::Function*, size_t>& sizes) {
  constexpr size_t growthLimit = 16'000;
  constexpr size_t smallSize = 100;
  if (const auto [entry, isNew] = sizes.try_emplace(&function, 0); !isNew)
    return entry->second;
  size_t size = function.getInstructionCount();
  for (llvm::Instruction& inst : llvm::instructions(function))
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&inst); call && call->getCalledFunction())
      size += limitInlining(*call->getCalledFunction(), sizes);
  if (size > smallSize && size * function.getNumUses() > size + growthLimit) {
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    function.addFnAttr(llvm::Attribute::NoInline);
    size = 0;
  }
  return sizes[&function] = size;
}

} // namespace

llvm::Function* lowerModule(const ir::Module& module, const ir::Options& options, Target& target,
                            llvm::Module& into) {
  ModuleLowering lowering(module, options, target, into);
  llvm::Function* root = lowering.functionAt(0);
  lowering.lowerQueuedBodies();
  if (llvm::DenseMap<llvm::Function*, size_t> sizes; module.functions.size() > 1)
    limitInlining(*root, sizes);
  return root;
}

} // namespace cujit::codegen
