#include "codegen/emit.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace cujit::codegen {

llvm::Type* llvmType(llvm::LLVMContext& context, Scalar scalar) {
  switch (scalar) {
  case Scalar::Void: return llvm::Type::getVoidTy(context);
  case Scalar::F32: return llvm::Type::getFloatTy(context);
  case Scalar::F64: return llvm::Type::getDoubleTy(context);
  case Scalar::Ptr: return llvm::PointerType::get(context, 0);
  default: return llvm::Type::getIntNTy(context, bitWidth(scalar));
  }
}

llvm::SmallVector<llvm::Type*, 8> typesOf(Values values) {
  llvm::SmallVector<llvm::Type*, 8> types;
  for (const llvm::Value* value : values)
    types.push_back(value->getType());
  return types;
}

llvm::Module& moduleOf(Builder& builder) { return *builder.GetInsertBlock()->getModule(); }

llvm::BasicBlock* newBlock(Builder& builder) {
  llvm::BasicBlock* current = builder.GetInsertBlock();
  return llvm::BasicBlock::Create(builder.getContext(), "", current->getParent(),
                                  current->getNextNode());
}

llvm::AllocaInst* stackSlot(Builder& builder, llvm::Type* type, unsigned alignment) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  auto* slot = new llvm::AllocaInst(type, 0, nullptr, llvm::Align(alignment));
  slot->insertInto(&entry, entry.begin());
  return slot;
}

llvm::CallInst* callExternal(Builder& builder, llvm::StringRef symbol, llvm::Type* result,
                             Values arguments) {
  auto* type = llvm::FunctionType::get(result, typesOf(arguments), false);
  llvm::CallInst* call =
      builder.CreateCall(moduleOf(builder).getOrInsertFunction(symbol, type), arguments);
  call->setDoesNotThrow();
  return call;
}

Results callMath(Builder& builder, llvm::StringRef symbol, const ir::Inst& inst, Values operands) {
  llvm::LLVMContext& context = builder.getContext();
  const llvm::ArrayRef<Scalar> yields = inst.detail->results.empty()
                                            ? llvm::ArrayRef<Scalar>(inst.type)
                                            : llvm::ArrayRef<Scalar>(inst.detail->results);
  llvm::SmallVector<llvm::Value*, 6> arguments(operands);
  for (const Scalar scalar : yields.drop_front())
    arguments.push_back(stackSlot(builder, llvmType(context, scalar), byteWidth(scalar)));

  llvm::CallInst* call =
      callExternal(builder, symbol, llvmType(context, yields.front()), arguments);
  call->addFnAttr(llvm::Attribute::WillReturn);
  if (llvm::any_of(arguments, [](llvm::Value* value) { return value->getType()->isPointerTy(); }))
    call->setOnlyAccessesArgMemory();
  else
    call->setDoesNotAccessMemory();

  Results results{call};
  for (llvm::Value* slot : Values(arguments).drop_front(operands.size()))
    results.push_back(
        builder.CreateLoad(llvm::cast<llvm::AllocaInst>(slot)->getAllocatedType(), slot));
  return results;
}

llvm::GlobalVariable* constantBytes(llvm::Module& module, llvm::StringRef bytes, unsigned alignment,
                                    unsigned addressSpace) {
  // PTX has no empty variables.
  llvm::Constant* contents =
      llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/bytes.empty());
  auto* variable = new llvm::GlobalVariable(
      module, contents->getType(), /*isConstant=*/true, llvm::GlobalValue::InternalLinkage,
      contents, "_cujit_constant_" + llvm::Twine(module.global_size()), nullptr,
      llvm::GlobalValue::NotThreadLocal, addressSpace);
  variable->setAlignment(llvm::Align(alignment));
  return variable;
}

llvm::MDNode* rarely(llvm::LLVMContext& context) {
  return llvm::MDBuilder(context).createBranchWeights(1, 1U << 20U);
}

bool anyInst(const ir::Module& module, llvm::function_ref<bool(const ir::Inst&)> holds) {
  return llvm::any_of(module.functions, [&](const auto& function) {
    return function && llvm::any_of(function->blocks, [&](const ir::Block* block) {
             return llvm::any_of(llvm::make_pointee_range(block->insts), holds);
           });
  });
}

std::set<uint64_t> usedBuffers(const ir::Module& module) {
  std::set<uint64_t> used;
  anyInst(module, [&](const ir::Inst& inst) {
    if (inst.is(ir::Op::Address))
      used.insert(inst.immediate);
    return false;
  });
  return used;
}

const ir::Inst& baseOf(const ir::Inst& pointer) {
  const ir::Inst* base = &pointer;
  while (base->is(ir::Op::Offset))
    base = base->operands[0];
  return *base;
}

} // namespace cujit::codegen
