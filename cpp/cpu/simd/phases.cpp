#include "cpu/simd/phases.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace cujit::cpu::simd {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

llvm::Function* takeOverBody(llvm::Function& group) {
  llvm::IRBuilder<> builder(group.getContext());
  llvm::SmallVector<llvm::Type*> parameters(group.getFunctionType()->params());
  parameters.append({builder.getInt32Ty(), builder.getPtrTy(), builder.getPtrTy()});
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getInt32Ty(), parameters, false),
                             llvm::GlobalValue::ExternalLinkage, "phase", group.getParent());
  function->setDoesNotThrow();
  function->addParamAttr(SavedValues, llvm::Attribute::NoAlias);
  function->splice(function->end(), &group);
  for (llvm::Argument& argument : group.args())
    argument.replaceAllUsesWith(function->getArg(argument.getArgNo()));
  group.eraseFromParent();
  return function;
}

uint64_t place(uint64_t& used, uint64_t size, llvm::Align alignment) {
  const uint64_t offset = llvm::alignTo(used, std::min(alignment, llvm::Align(frameAlignment)));
  used = offset + size;
  return offset;
}

/// Has each pause return its phase's number, and the function's start jump to just after it.
void cutAtPauses(Phases& phases) {
  llvm::Function& function = *phases.function;
  const auto insts = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
  BasicBlock* first = &function.getEntryBlock();
  llvm::IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function, first));
  llvm::SwitchInst* resume = builder.CreateSwitch(function.getArg(PhaseNumber), first);
  const auto replaceByReturn = [&](Instruction* terminator, uint32_t number) {
    builder.SetInsertPoint(terminator);
    builder.CreateRet(builder.getInt32(number));
    terminator->eraseFromParent();
  };
  for (Instruction* inst : insts) {
    if (llvm::isa<llvm::ReturnInst>(inst)) {
      replaceByReturn(inst, finishedPhase);
    } else if (const auto* call = llvm::dyn_cast<llvm::CallInst>(inst);
               call && call->getCalledOperand()->getName() == pauseSymbol) {
      BasicBlock* before = inst->getParent();
      const auto kind = llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue();
      const uint32_t number = static_cast<uint32_t>(kind) | (resume->getNumCases() + 1);
      resume->addCase(builder.getInt32(number), before->splitBasicBlock(inst));
      replaceByReturn(before->getTerminator(), number);
      inst->eraseFromParent();
    } else if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(inst)) {
      const uint64_t size =
          function.getParent()->getDataLayout().getTypeAllocSize(array->getAllocatedType());
      builder.SetInsertPoint(resume);
      array->replaceAllUsesWith(
          builder.CreateConstGEP1_64(builder.getInt8Ty(), function.getArg(LocalMemory),
                                     place(phases.localBytes, size, array->getAlign())));
      array->eraseFromParent();
    }
  }
}

void saveAcrossPauses(Phases& phases) {
  llvm::Function& function = *phases.function;
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  const llvm::DominatorTree dominators(function);
  llvm::IRBuilder<> builder(function.getContext());
  for (Instruction* inst :
       llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
    llvm::SmallVector<llvm::Use*> stranded;
    for (llvm::Use& use : inst->uses()) {
      if (!dominators.dominates(inst, use))
        stranded.push_back(&use);
    }
    if (stranded.empty())
      continue;
    llvm::Type* type = inst->getType();
    const llvm::Align alignment = std::min(layout.getPrefTypeAlign(type), llvm::Align(64));
    builder.SetInsertPoint(function.getEntryBlock().getTerminator());
    Value* slot = builder.CreateConstGEP1_64(
        builder.getInt8Ty(), function.getArg(SavedValues),
        place(phases.savedBytes, layout.getTypeAllocSize(type), alignment));
    builder.SetInsertPoint(&**inst->getInsertionPointAfterDef());
    builder.CreateAlignedStore(inst, slot, alignment);
    for (llvm::Use* use : stranded) {
      auto* user = llvm::cast<Instruction>(use->getUser());
      auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
      builder.SetInsertPoint(phi ? phi->getIncomingBlock(*use)->getTerminator() : user);
      Value* restored = builder.CreateAlignedLoad(type, slot, alignment);
      if (phi)
        phi->setIncomingValueForBlock(phi->getIncomingBlock(*use), restored);
      else
        use->set(restored);
    }
  }
}

} // namespace

bool pauses(const llvm::Function& group) {
  return group.getParent()->getFunction(pauseSymbol) != nullptr;
}

Phases splitIntoPhases(llvm::Function& group) {
  Phases phases{takeOverBody(group)};
  removeHints(*phases.function);
  cutAtPauses(phases);
  saveAcrossPauses(phases);
  phases.savedBytes = llvm::alignTo(phases.savedBytes, frameAlignment);
  phases.localBytes = llvm::alignTo(phases.localBytes, frameAlignment);
  return phases;
}

} // namespace cujit::cpu::simd
