#include "nvvm/assembly.h"

#include "codegen/emit.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>

namespace cujit::nvvm {
namespace {

std::string registerClass(const llvm::Type* type) {
  if (type->isFloatingPointTy())
    return type->isFloatTy() ? "f" : "d";
  if (type->isIntegerTy(16))
    return "h";
  return type->isIntegerTy(32) ? "r" : "l";
}

} // namespace

llvm::CallInst* assembly(codegen::Builder& builder, llvm::Type* result, llvm::StringRef text,
                         llvm::StringRef constraints, codegen::Values operands, AssemblyKind kind) {
  auto* type = llvm::FunctionType::get(result, codegen::typesOf(operands), false);
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(type, text, constraints, kind != AssemblyKind::Pure), operands);
  call->setDoesNotThrow();
  if (kind == AssemblyKind::Pure) {
    call->setDoesNotAccessMemory();
    return call;
  }
  call->setConvergent();
  if (kind == AssemblyKind::Volatile)
    call->setOnlyAccessesInaccessibleMemory();
  return call;
}

llvm::CallInst* assembly(codegen::Builder& builder, llvm::Type* result, const llvm::Twine& text,
                         codegen::Values operands, AssemblyKind kind) {
  llvm::SmallVector<std::string> constraints;
  if (!result->isVoidTy())
    constraints.push_back("=" + registerClass(result));
  for (const llvm::Value* operand : operands)
    constraints.push_back(registerClass(operand->getType()));
  if (kind == AssemblyKind::Memory)
    constraints.emplace_back("~{memory}");
  return assembly(builder, result, text.str(), llvm::join(constraints, ","), operands, kind);
}

} // namespace cujit::nvvm
