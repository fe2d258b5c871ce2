#include "cpu/entry.h"

#include "codegen/registers.h"
#include "cpu/abi.h"
#include "cpu/cpu_target.h"
#include "support/error.h"

namespace cujit::cpu {

llvm::Function* addThreadEntry(llvm::Function& kernel, llvm::ArrayRef<uint32_t> parameterSlots) {
  const llvm::ArrayRef<llvm::Type*> types = kernel.getFunctionType()->params();
  CUJIT_ASSERT(types.size() == parameterSlots.size() + ContextParameterCount,
               "a kernel's parameters and slots differ in number");
  auto* entry = llvm::Function::Create(
      llvm::FunctionType::get(kernel.getReturnType(), types.take_back(ContextParameterCount),
                              false),
      llvm::GlobalValue::ExternalLinkage, symbols::threadEntry, kernel.getParent());
  entry->setDoesNotThrow();
  if (kernel.isConvergent())
    entry->setConvergent();
  entry->addDereferenceableParamAttr(ContextPointer, sizeof(Context));
  for (unsigned index = 0; index < 6; ++index)
    entry->addParamAttr(
        FirstThreadIndex + index,
        llvm::Attribute::get(kernel.getContext(), llvm::Attribute::Range,
                             codegen::rangeOf(static_cast<ir::SpecialRegister>(index))));
  kernel.setLinkage(llvm::GlobalValue::InternalLinkage);

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  llvm::Value* slots = loadFromContext(builder, entry->getArg(ContextPointer), builder.getPtrTy(),
                                       offsetof(Context, slots));
  llvm::SmallVector<llvm::Value*> arguments;
  for (const auto [slot, type] : llvm::zip(parameterSlots, types))
    arguments.push_back(loadFromContext(builder, slots, type, slot * sizeof(uint64_t)));
  for (llvm::Argument& argument : entry->args())
    arguments.push_back(&argument);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return entry;
}

} // namespace cujit::cpu
