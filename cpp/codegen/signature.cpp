#include "codegen/signature.h"

#include "codegen/emit.h"

#include <llvm/IR/Module.h>

namespace cujit::codegen {
namespace {

using llvm::Value;

llvm::Type* returnType(llvm::LLVMContext& context, const ir::Function& function,
                       ir::Convention convention) {
  if (convention == ir::Convention::Device)
    return llvm::Type::getInt32Ty(context);
  if (convention == ir::Convention::Kernel || function.results.empty())
    return llvm::Type::getVoidTy(context);
  llvm::SmallVector<llvm::Type*> members;
  for (const Scalar scalar : function.results)
    members.push_back(passedType(context, scalar));
  return members.size() == 1 ? members[0] : llvm::StructType::get(context, members);
}

/// Each result's offset in a C struct, and last the end of the final one.
llvm::SmallVector<uint64_t> layOut(llvm::ArrayRef<Scalar> scalars) {
  llvm::SmallVector<uint64_t> offsets;
  uint64_t end = 0;
  for (const Scalar scalar : scalars) {
    offsets.push_back(llvm::alignTo(end, byteWidth(scalar)));
    end = offsets.back() + byteWidth(scalar);
  }
  offsets.push_back(end);
  return offsets;
}

Value* byteOffset(Builder& builder, Value* address, uint64_t offset) {
  return offset == 0 ? address
                     : builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address, offset);
}

} // namespace

ir::Convention conventionOf(const ir::Module& module, const ir::Function& function) {
  return &function == &module.root() || function.isExternal() ? function.convention
                                                              : ir::Convention::Device;
}

llvm::Function* declareFunction(const ir::Function& function, ir::Convention convention,
                                llvm::ArrayRef<llvm::Type*> contextTypes, llvm::Module& into) {
  llvm::LLVMContext& context = into.getContext();
  llvm::SmallVector<llvm::Type*, 16> parameters;
  if (convention == ir::Convention::Device)
    parameters.push_back(llvmType(context, Scalar::Ptr));
  const size_t first = parameters.size();
  for (const ir::Inst* parameter : function.parameters)
    parameters.push_back(passedType(context, parameter->type));
  llvm::append_range(parameters, contextTypes);

  auto* type =
      llvm::FunctionType::get(returnType(context, function, convention), parameters, false);
  if (llvm::Function* declared = into.getFunction(function.symbol);
      declared && function.isExternal())
    return declared;
  auto* declared =
      llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, function.symbol, into);
  declared->setDoesNotThrow();
  for (const auto [position, parameter] : llvm::enumerate(function.parameters)) {
    if (parameter->has(ir::NoAlias))
      declared->addParamAttr(static_cast<unsigned>(first + position), llvm::Attribute::NoAlias);
  }
  return declared;
}

llvm::Type* passedType(llvm::LLVMContext& context, Scalar scalar) {
  return llvmType(context, scalar == Scalar::Bool ? Scalar::I8 : scalar);
}

Value* toPassed(Builder& builder, Value* value) {
  return value->getType()->isIntegerTy(1) ? builder.CreateZExt(value, builder.getInt8Ty()) : value;
}

Value* fromPassed(Builder& builder, Value* value, Scalar scalar) {
  return scalar == Scalar::Bool ? builder.CreateIsNotNull(value) : value;
}

Value* allocateResults(Builder& builder, llvm::ArrayRef<Scalar> results) {
  // External code may write a whole word for a result of None.
  const uint64_t size = llvm::alignTo(std::max<uint64_t>(layOut(results).back(), 1), 8);
  return stackSlot(builder, llvm::ArrayType::get(builder.getInt8Ty(), size), 16);
}

void storeResults(Builder& builder, Value* address, llvm::ArrayRef<Scalar> scalars,
                  Values results) {
  for (const auto [scalar, offset, result] : llvm::zip(scalars, layOut(scalars), results)) {
    Value* passed = toPassed(builder, result);
    builder.CreateAlignedStore(passed, byteOffset(builder, address, offset),
                               llvm::Align(byteWidth(scalar)));
  }
}

Results loadResults(Builder& builder, Value* address, llvm::ArrayRef<Scalar> scalars) {
  Results results;
  for (const auto [scalar, offset] : llvm::zip(scalars, layOut(scalars))) {
    Value* passed = builder.CreateAlignedLoad(passedType(builder.getContext(), scalar),
                                              byteOffset(builder, address, offset),
                                              llvm::Align(byteWidth(scalar)));
    results.push_back(fromPassed(builder, passed, scalar));
  }
  return results;
}

Value* packResults(Builder& builder, llvm::Type* type, Values results) {
  if (results.size() == 1)
    return toPassed(builder, results[0]);
  Value* packed = llvm::UndefValue::get(type);
  for (const auto [position, result] : llvm::enumerate(results))
    packed = builder.CreateInsertValue(packed, toPassed(builder, result),
                                       static_cast<unsigned>(position));
  return packed;
}

Results unpackResults(Builder& builder, Value* packed, llvm::ArrayRef<Scalar> scalars) {
  Results results;
  for (const auto [position, scalar] : llvm::enumerate(scalars)) {
    Value* passed = scalars.size() == 1
                        ? packed
                        : builder.CreateExtractValue(packed, static_cast<unsigned>(position));
    results.push_back(fromPassed(builder, passed, scalar));
  }
  return results;
}

} // namespace cujit::codegen
