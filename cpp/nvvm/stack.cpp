#include "nvvm/stack.h"

#include "codegen/emit.h"
#include "codegen/registers.h"
#include "nvvm/backend.h"

namespace cujit::nvvm {
namespace {

/// For the driver's own functions, such as printf.
constexpr uint64_t reserve = uint64_t{2} << 10U;

/// Debug builds keep every variable in the frame.
uint64_t allowanceFor(const ir::Options& options) { return (options.debug ? 16U : 8U) << 10U; }

uint64_t localBytes(const ir::Module& module) {
  uint64_t total = 0;
  for (const uint64_t position : codegen::usedBuffers(module)) {
    if (module.buffers[position].space == ir::Space::Local)
      total += module.buffers[position].size;
  }
  return total;
}

llvm::Value* frameAddress(codegen::Builder& builder) {
  llvm::Value* marker = codegen::stackSlot(builder, builder.getInt32Ty(), 4);
  return builder.CreateTrunc(builder.CreatePtrToInt(marker, builder.getInt64Ty()),
                             builder.getInt32Ty());
}

} // namespace

llvm::Value* findStackEnd(codegen::Builder& builder, const ir::Module& module,
                          const ir::Options& options) {
  // Local arrays alone should never use up the allowance.
  const auto room = static_cast<uint32_t>(allowanceFor(options) + localBytes(module));
  return builder.CreateSub(frameAddress(builder), builder.getInt32(room));
}

llvm::Value* roomAbove(codegen::Builder& builder, llvm::Value* stackEnd) {
  llvm::Value* room = builder.CreateSub(frameAddress(builder), stackEnd);
  return builder.CreateSelect(builder.CreateIsNeg(room), builder.getInt32(0), room);
}

bool isRecursive(const ir::Module& module) { return codegen::measuresStack(module); }

uint64_t recursionStackBytes(const ir::Module& module, const ir::Options& options,
                             uint64_t frameBytes) {
  // A measurement may be taken at either end of a frame, and before the next one every other
  // function may be entered.
  return allowanceFor(options) + localBytes(module) + 2 * frameBytes + reserve;
}

} // namespace cujit::nvvm
