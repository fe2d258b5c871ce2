#include "codegen/lowering.h"
#include "nvvm/backend.h"
#include "nvvm/dialect.h"
#include "nvvm/gpu_target.h"

#include <llvm/IR/Module.h>

namespace cujit::nvvm {
namespace {

constexpr const char* dataLayout =
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-"
    "v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

llvm::Metadata* number(llvm::LLVMContext& context, unsigned value) {
  return llvm::ConstantAsMetadata::get(
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value));
}

void annotateKernel(llvm::Function& kernel, const ir::Options& options) {
  llvm::LLVMContext& context = kernel.getContext();
  const auto annotate = [&](const char* property, unsigned value) {
    kernel.getParent()
        ->getOrInsertNamedMetadata("nvvm.annotations")
        ->addOperand(llvm::MDNode::get(context, {llvm::ConstantAsMetadata::get(&kernel),
                                                 llvm::MDString::get(context, property),
                                                 number(context, value)}));
  };
  annotate("kernel", 1);
  static constexpr std::array bounds{"maxntidx", "minctasm", "cluster_max_blocks"};
  for (const auto [property, value] : llvm::zip(bounds, options.launchBounds))
    annotate(property, value);
}

/// NVVM IR 2.0 with debug information 3.1, which every libNVVM since CUDA 12.0 reads.
void declareVersion(llvm::Module& module) {
  llvm::SmallVector<llvm::Metadata*> parts;
  for (const unsigned part : {2U, 0U, 3U, 1U})
    parts.push_back(number(module.getContext(), part));
  module.getOrInsertNamedMetadata("nvvmir.version")
      ->addOperand(llvm::MDNode::get(module.getContext(), parts));
}

} // namespace

std::string emitNvvmIr(const ir::Module& module, const ir::Options& options,
                       Architecture architecture) {
  llvm::LLVMContext context;
  llvm::Module lowered("cujit", context);
  lowered.setDataLayout(dataLayout);
  GpuTarget target(module, options, withoutLetter(architecture));
  llvm::Function* root = codegen::lowerModule(module, options, target, lowered);
  if (module.root().convention == ir::Convention::Kernel)
    annotateKernel(*root, options);
  declareVersion(lowered);
  return writeDialect(lowered);
}

} // namespace cujit::nvvm
