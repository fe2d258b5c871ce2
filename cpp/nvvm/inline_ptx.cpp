#include "nvvm/inline_ptx.h"

#include "codegen/emit.h"
#include "nvvm/assembly.h"
#include "nvvm/blame.h"
#include "ptx/snippet.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::nvvm {
namespace {

/// A call in LLVM's terms: outputs come first, and a "+" operand is an output tied to an input.
struct Call {
  std::vector<std::string> constraints;
  llvm::SmallVector<llvm::Type*> outputs;
  llvm::SmallVector<llvm::Value*> inputs;
  /// What stands for each of the template's operands.
  std::vector<std::string> spellings;
};

Call arrange(codegen::Builder& builder, const ptx::Snippet& snippet, codegen::Values operands) {
  Call call;
  for (const ptx::Constraint constraint : snippet.constraints) {
    call.spellings.push_back(std::to_string(call.outputs.size()));
    if (!constraint.isWritten)
      continue;
    // Without the &, an output could share the register of an input that is read later.
    call.constraints.push_back(concat("=&", constraint.letter));
    call.outputs.push_back(codegen::llvmType(builder.getContext(), constraint.scalar()));
  }
  for (const auto [constraint, spelling] : llvm::zip(snippet.constraints, call.spellings)) {
    llvm::Value* operand = nullptr;
    if (constraint.isRead) {
      operand = operands.front();
      operands = operands.drop_front();
    }
    if (constraint.isImmediate()) {
      spelling = std::to_string(llvm::cast<llvm::ConstantInt>(operand)->getSExtValue());
      continue;
    }
    if (constraint.isRead) {
      call.inputs.push_back(operand);
      call.constraints.push_back(constraint.isWritten ? spelling : concat(constraint.letter));
      if (!constraint.isWritten)
        spelling = std::to_string(call.constraints.size() - 1);
    }
    spelling = "${" + spelling + "}";
  }
  return call;
}

/// One statement a line. The braces keep each copy's registers and labels to itself.
std::string textOf(const ir::Inst& inst, const ptx::Snippet& snippet, const Call& call) {
  std::string text = "{ " + inlinePtxMarker(inst);
  for (ptx::Statement statement : snippet.statements) {
    for (ptx::Token& token : statement.tokens)
      token.text = token.kind == ptx::Token::Operand
                       ? call.spellings[token.operand]
                       : llvm::join(llvm::split(token.text, '$'), "$$");
    text += "\n\t" + ptx::spell(statement.tokens);
  }
  return text + "\n\t}";
}

llvm::Type* resultType(codegen::Builder& builder, llvm::ArrayRef<llvm::Type*> outputs) {
  if (outputs.size() == 1)
    return outputs.front();
  return outputs.empty() ? builder.getVoidTy()
                         : llvm::StructType::get(builder.getContext(), outputs);
}

} // namespace

codegen::Results lowerInlinePtx(codegen::Builder& builder, const ir::Inst& inst,
                                codegen::Values operands) {
  const ptx::Snippet snippet(*inst.detail);
  Call call = arrange(builder, snippet, operands);
  const bool isPure = ir::effectsOf(inst) == ir::Pure;
  if (!isPure)
    call.constraints.emplace_back("~{memory}");
  llvm::Value* packed = assembly(builder, resultType(builder, call.outputs),
                                 textOf(inst, snippet, call), llvm::join(call.constraints, ","),
                                 call.inputs, isPure ? AssemblyKind::Pure : AssemblyKind::Memory);
  if (call.outputs.size() == 1)
    return {packed};
  codegen::Results results;
  for (unsigned position = 0; position < call.outputs.size(); ++position)
    results.push_back(builder.CreateExtractValue(packed, position));
  return results;
}

} // namespace cujit::nvvm
