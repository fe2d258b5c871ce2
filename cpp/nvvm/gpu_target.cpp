#include "nvvm/gpu_target.h"

#include "codegen/emit.h"
#include "codegen/memory.h"
#include "codegen/registers.h"
#include "nvvm/address_space.h"
#include "nvvm/assembly.h"
#include "nvvm/floats.h"
#include "nvvm/inline_ptx.h"
#include "nvvm/print.h"
#include "nvvm/stack.h"
#include "nvvm/synchronization.h"
#include "support/text.h"

#include <llvm/IR/Module.h>

namespace cujit::nvvm {
namespace {

using codegen::Builder;
using codegen::Results;
using codegen::Values;
using ir::Op;
using llvm::Value;

/// Of 64 KiB. The rest is left to libdevice and to linked code.
constexpr uint64_t constantSpaceBudget = uint64_t{48} << 10U;

Value* readRegister(Builder& builder, ir::SpecialRegister special) {
  static constexpr std::array names{"tid.x",    "tid.y",    "tid.z",  "ctaid.x", "ctaid.y",
                                    "ctaid.z",  "ntid.x",   "ntid.y", "ntid.z",  "nctaid.x",
                                    "nctaid.y", "nctaid.z", "laneid"};
  if (special == ir::SpecialRegister::DynamicSharedBytes)
    return assembly(builder, builder.getInt32Ty(), "mov.u32 $0, %dynamic_smem_size;", {},
                    AssemblyKind::Pure);
  llvm::CallInst* read = codegen::callExternal(
      builder, concat("llvm.nvvm.read.ptx.sreg.", names[static_cast<size_t>(special)]),
      builder.getInt32Ty(), {});
  codegen::addRange(*read, special);
  return read;
}

/// These are intrinsics rather than PTX, so that libNVVM can still infer their address space.
Value* atomicIntrinsic(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::Type* type = operands[1]->getType();
  const auto op = inst.mode<ir::AtomicOp>();
  const char* name = nullptr;
  if (op == ir::AtomicOp::FAdd)
    name = type->isFloatTy() ? "add.f32.p0f32" : "add.f64.p0f64";
  else if (op == ir::AtomicOp::Increment && type->isIntegerTy(32))
    name = "inc.32.p0i32";
  else if (op == ir::AtomicOp::Decrement && type->isIntegerTy(32))
    name = "dec.32.p0i32";
  if (!name)
    return nullptr;
  llvm::CallInst* call =
      codegen::callExternal(builder, concat("llvm.nvvm.atomic.load.", name), type, operands);
  call->getCalledFunction()->addParamAttr(
      0, llvm::Attribute::get(builder.getContext(), llvm::Attribute::ElementType, type));
  return call;
}

llvm::GlobalVariable* sharedVariable(llvm::Module& into, const ir::Buffer& buffer,
                                     uint64_t position) {
  const bool isDynamic = buffer.space == ir::Space::DynamicShared;
  const std::string name = isDynamic ? "_cujit_dynamic_shared" : concat("_cujit_shared_", position);
  llvm::GlobalVariable* variable = into.getNamedGlobal(name);
  if (!variable) {
    auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(into.getContext()),
                                      isDynamic ? 0 : std::max<uint64_t>(buffer.size, 1));
    variable = new llvm::GlobalVariable(into, type, /*isConstant=*/false,
                                        isDynamic ? llvm::GlobalValue::ExternalLinkage
                                                  : llvm::GlobalValue::InternalLinkage,
                                        isDynamic ? nullptr : llvm::UndefValue::get(type), name,
                                        nullptr, llvm::GlobalValue::NotThreadLocal, SharedSpace);
  }
  // Sixteen bytes let the assembler join neighbouring accesses.
  const llvm::Align alignment(
      std::max(buffer.alignment, isDynamic || buffer.size % 16 == 0 ? 16U : 1U));
  variable->setAlignment(std::max(alignment, variable->getAlign().valueOrOne()));
  return variable;
}

} // namespace

GpuTarget::GpuTarget(const ir::Module& module, const ir::Options& options,
                     Architecture architecture)
    : module(module), options(options), architecture(architecture),
      printsTakeTurns(hasLongPrint(module)), measuresStack(codegen::measuresStack(module)) {}

llvm::SmallVector<llvm::Type*> GpuTarget::contextTypes(llvm::LLVMContext& context,
                                                       bool isRoot) const {
  return llvm::SmallVector<llvm::Type*>(measuresStack && !isRoot ? 1 : 0,
                                        llvm::Type::getInt32Ty(context));
}

void GpuTarget::beginFunction(Builder& builder, const ir::Function& function,
                              llvm::SmallVectorImpl<Value*>& context) {
  if (measuresStack && context.empty())
    context.push_back(findStackEnd(builder, module, options));
  stackEnd = measuresStack ? context.front() : nullptr;
  inKernel = function.convention == ir::Convention::Kernel;
}

std::optional<Results> GpuTarget::lower(Builder& builder, const ir::Inst& inst, Values operands) {
  if (inst.is(Op::Math))
    return codegen::callMath(builder, libdeviceSymbol(inst), inst, operands);
  if (inst.is(Op::InlinePtx))
    return lowerInlinePtx(builder, inst, operands);
  if (inst.is(Op::Print)) {
    const std::string& format = inst.detail->text;
    lowerPrint(builder, format, spaceForConstant(format.size() + 1), operands, printsTakeTurns);
    return Results{};
  }
  if (Value* value = lowerValue(builder, inst, operands))
    return Results{value};
  return std::nullopt;
}

Value* GpuTarget::lowerValue(Builder& builder, const ir::Inst& inst, Values operands) {
  switch (inst.op) {
  case Op::Special:
    if (inst.mode<ir::SpecialRegister>() == ir::SpecialRegister::StackRoom)
      return roomAbove(builder, stackEnd);
    return readRegister(builder, inst.mode<ir::SpecialRegister>());
  case Op::Address:
    return builder.CreateAddrSpaceCast(variableFor(codegen::moduleOf(builder), inst.immediate),
                                       builder.getPtrTy());
  case Op::Load:
  case Op::Store:
    return codegen::cacheHint(inst).empty() ? nullptr : hintedAccess(builder, inst, operands);
  case Op::Atomic: return atomicIntrinsic(builder, inst, operands);
  case Op::Breakpoint:
    // The debugger shows the line of the instruction after the trap.
    return assembly(builder, builder.getVoidTy(), "brkpt;\n\tnanosleep.u32 0;", {},
                    AssemblyKind::Memory);
  case Op::Barrier:
  case Op::Warp:
  case Op::GridSync:
  case Op::Fence:
  case Op::Sleep: return lowerSynchronization(builder, inst, operands);
  default: return lowerFloatOperation(builder, inst, operands, architecture);
  }
}

Value* GpuTarget::hintedAccess(Builder& builder, const ir::Inst& inst, Values operands) const {
  const bool isLoad = inst.is(Op::Load);
  const Scalar scalar = isLoad ? inst.type : inst.operands[1]->type;
  const bool isGlobal = inKernel && codegen::baseOf(*inst.operands[0]).is(Op::Param);
  const std::string opcode = concat(isLoad ? "ld." : "st.", isGlobal ? "global." : "",
                                    codegen::cacheHint(inst).str(), ".b", bitWidth(scalar));
  // The narrowest register has 16 bits.
  llvm::Type* type = codegen::llvmType(builder.getContext(), scalar);
  llvm::Type* held = scalar == Scalar::I8 ? builder.getInt16Ty() : type;
  if (isLoad)
    return builder.CreateTruncOrBitCast(
        assembly(builder, held, opcode + " $0, [$1];", operands, AssemblyKind::Memory), type);
  return assembly(builder, builder.getVoidTy(), opcode + " [$0], $1;",
                  {operands[0], builder.CreateZExtOrBitCast(operands[1], held)},
                  AssemblyKind::Memory);
}

llvm::GlobalVariable* GpuTarget::variableFor(llvm::Module& into, uint64_t position) {
  llvm::GlobalVariable*& variable = variables[position];
  if (variable)
    return variable;
  const ir::Buffer& buffer = module.buffers[position];
  if (buffer.space != ir::Space::Constant)
    return variable = sharedVariable(into, buffer, position);
  return variable =
             codegen::constantBytes(into, *buffer.contents, buffer.alignment,
                                    spaceForConstant(buffer.contents->size() + buffer.alignment));
}

unsigned GpuTarget::spaceForConstant(uint64_t bytes) {
  if (constantSpaceUsed + bytes > constantSpaceBudget)
    return GlobalSpace;
  constantSpaceUsed += bytes;
  return ConstantSpace;
}

void GpuTarget::exitThread(Builder& builder) {
  assembly(builder, builder.getVoidTy(), "exit;", {}, AssemblyKind::Memory);
}

llvm::SyncScope::ID GpuTarget::atomicScope(llvm::LLVMContext& context, const ir::Inst&) const {
  // The older libNVVM has no scopes, and takes all atomics to be device-wide.
  return architecture >= 100 ? context.getOrInsertSyncScopeID("device")
                             : llvm::SyncScope::ID{llvm::SyncScope::System};
}

} // namespace cujit::nvvm
