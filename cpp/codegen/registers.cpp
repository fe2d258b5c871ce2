#include "codegen/registers.h"

#include "codegen/emit.h"

#include <llvm/IR/MDBuilder.h>

namespace cujit::codegen {
namespace {

/// The first value, and one past the last.
std::pair<uint32_t, uint32_t> limitsOf(ir::SpecialRegister special) {
  using enum ir::SpecialRegister;
  switch (special) {
  case ThreadX:
  case ThreadY: return {0, 1024};
  case ThreadZ: return {0, 64};
  case BlockX: return {0, INT32_MAX};
  case BlockY:
  case BlockZ: return {0, 65535};
  case BlockDimX:
  case BlockDimY: return {1, 1025};
  case BlockDimZ: return {1, 65};
  case GridDimX: return {1, 1U << 31U};
  case GridDimY:
  case GridDimZ: return {1, 65536};
  case Lane: return {0, 32};
  default: return {0, 1U << 31U};
  }
}

} // namespace

bool measuresStack(const ir::Module& module) {
  return anyInst(module, [](const ir::Inst& inst) {
    return inst.is(ir::Op::Special) &&
           inst.mode<ir::SpecialRegister>() == ir::SpecialRegister::StackRoom;
  });
}

llvm::ConstantRange rangeOf(ir::SpecialRegister special) {
  const auto [low, high] = limitsOf(special);
  return {llvm::APInt(32, low), llvm::APInt(32, high)};
}

void addRange(llvm::Instruction& read, ir::SpecialRegister special) {
  const llvm::ConstantRange range = rangeOf(special);
  read.setMetadata(
      llvm::LLVMContext::MD_range,
      llvm::MDBuilder(read.getContext()).createRange(range.getLower(), range.getUpper()));
}

} // namespace cujit::codegen
