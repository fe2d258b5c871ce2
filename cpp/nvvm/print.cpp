#include "nvvm/print.h"

#include "codegen/emit.h"
#include "nvvm/address_space.h"
#include "nvvm/assembly.h"

#include <llvm/IR/Module.h>

namespace cujit::nvvm {
namespace {

using codegen::Builder;
using codegen::Values;
using llvm::Value;

constexpr size_t maxValuesPerCall = 32;

/// How much of `format` one call can print, in characters and in values.
std::pair<size_t, size_t> firstPiece(llvm::StringRef format) {
  size_t count = 0;
  for (size_t start = format.find('%'); start != llvm::StringRef::npos;) {
    const size_t end = format.find_first_of("%diouxXeEfFgGaAcsp", start + 1);
    if (end == llvm::StringRef::npos)
      break;
    const size_t taken = format[end] == '%' ? 0 : 1 + format.slice(start, end).count('*');
    if (count + taken > maxValuesPerCall)
      return {start, count};
    count += taken;
    start = format.find('%', end + 1);
  }
  return {format.size(), count};
}

void callPrintf(Builder& builder, llvm::StringRef format, unsigned space, Values values) {
  Value* text = builder.CreateAddrSpaceCast(
      codegen::constantBytes(codegen::moduleOf(builder), format.str() + '\0', 1, space),
      builder.getPtrTy());
  Value* buffer = llvm::ConstantPointerNull::get(builder.getPtrTy());
  if (!values.empty())
    buffer =
        codegen::stackSlot(builder, llvm::ArrayType::get(builder.getInt64Ty(), values.size()), 8);
  uint64_t offset = 0;
  for (Value* value : values) {
    const llvm::Align size(value->getType()->isIntegerTy(32) ? 4 : 8);
    offset = llvm::alignTo(offset, size);
    builder.CreateAlignedStore(
        value, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), buffer, offset), size);
    offset += size.value();
  }
  codegen::callExternal(builder, "vprintf", builder.getInt32Ty(), {text, buffer});
}

Value* printLock(Builder& builder) {
  constexpr const char* name = "_cujit_print_lock";
  llvm::Module& module = codegen::moduleOf(builder);
  llvm::GlobalVariable* lock = module.getNamedGlobal(name);
  if (!lock) {
    lock = new llvm::GlobalVariable(module, builder.getInt32Ty(), /*isConstant=*/false,
                                    llvm::GlobalValue::InternalLinkage, builder.getInt32(0), name,
                                    nullptr, llvm::GlobalValue::NotThreadLocal, GlobalSpace);
    lock->setAlignment(llvm::Align(4));
  }
  return builder.CreateAddrSpaceCast(lock, builder.getPtrTy());
}

} // namespace

bool hasLongPrint(const ir::Module& module) {
  return codegen::anyInst(module, [](const ir::Inst& inst) {
    return inst.is(ir::Op::Print) && inst.operands.size() > maxValuesPerCall;
  });
}

void lowerPrint(Builder& builder, llvm::StringRef format, unsigned space, Values values,
                bool takeTurns) {
  if (takeTurns)
    assembly(builder, builder.getVoidTy(),
             "{ .reg .pred p; .reg .b32 old; WAIT: atom.acquire.gpu.cas.b32 old, [$0], 0, 1; "
             "setp.ne.u32 p, old, 0; @p bra WAIT; }",
             {printLock(builder)}, AssemblyKind::Memory);
  while (!format.empty()) {
    const auto [length, count] = firstPiece(format);
    callPrintf(builder, format.take_front(length), space, values.take_front(count));
    format = format.drop_front(length);
    values = values.drop_front(std::min(count, values.size()));
  }
  if (takeTurns)
    assembly(builder, builder.getVoidTy(), "st.release.gpu.u32 [$0], 0;", {printLock(builder)},
             AssemblyKind::Memory);
}

} // namespace cujit::nvvm
