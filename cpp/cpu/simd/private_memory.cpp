#include "cpu/simd/private_memory.h"

#include "codegen/emit.h"

#include <llvm/IR/Module.h>

namespace cujit::cpu::simd {
namespace {

using llvm::Value;

constexpr const char* laneSymbol = "cujit.lane";

/// Collects the addresses of the loads and stores through `pointer`. False if it has other uses.
bool findAccesses(Value* pointer, llvm::SmallVectorImpl<llvm::Use*>& accesses) {
  return llvm::all_of(pointer->uses(), [&](llvm::Use& use) {
    llvm::User* user = use.getUser();
    if (llvm::isa<llvm::GetElementPtrInst>(user))
      return findAccesses(user, accesses);
    accesses.push_back(&use);
    return llvm::isa<llvm::LoadInst>(user) ||
           (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1);
  });
}

/// The size that all the accesses have and are aligned to, or 0.
uint64_t commonSize(llvm::ArrayRef<llvm::Use*> accesses, const llvm::DataLayout& layout) {
  uint64_t common = 0;
  for (const llvm::Use* use : accesses) {
    const uint64_t size = layout.getTypeAllocSize(llvm::getLoadStoreType(use->getUser()));
    if ((common != 0 && size != common) || llvm::getLoadStoreAlignment(use->getUser()) < size)
      return 0;
    common = size;
  }
  return common;
}

void interleave(llvm::AllocaInst& array, llvm::ArrayRef<llvm::Use*> accesses, uint64_t itemSize,
                unsigned width, Value* lane) {
  for (llvm::Use* use : accesses) {
    auto* access = llvm::cast<llvm::Instruction>(use->getUser());
    llvm::IRBuilder<> builder(access);
    Value* start = builder.CreatePtrToInt(&array, builder.getInt64Ty());
    Value* offset =
        builder.CreateSub(builder.CreatePtrToInt(use->get(), builder.getInt64Ty()), start);
    Value* row = builder.CreatePtrAdd(&array, builder.CreateMul(offset, builder.getInt64(width)));
    use->set(builder.CreatePtrAdd(row, builder.CreateMul(lane, builder.getInt64(itemSize))));
  }
}

} // namespace

llvm::Instruction* shareLocalArrays(llvm::Function& thread, unsigned width) {
  const llvm::DataLayout& layout = thread.getParent()->getDataLayout();
  llvm::BasicBlock& entry = thread.getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.begin());
  llvm::CallInst* lane = codegen::callExternal(builder, laneSymbol, builder.getInt64Ty(), {});
  lane->setDoesNotAccessMemory();
  for (llvm::Instruction& inst : llvm::make_early_inc_range(entry)) {
    auto* array = llvm::dyn_cast<llvm::AllocaInst>(&inst);
    if (!array)
      continue;
    const uint64_t size =
        llvm::alignTo(layout.getTypeAllocSize(array->getAllocatedType()), array->getAlign());
    array->setAllocatedType(llvm::ArrayType::get(builder.getInt8Ty(), size * width));
    array->setAlignment(std::max(array->getAlign(), llvm::Align(64)));
    llvm::SmallVector<llvm::Use*> accesses;
    if (const uint64_t itemSize =
            findAccesses(array, accesses) ? commonSize(accesses, layout) : 0) {
      interleave(*array, accesses, itemSize, width, lane);
      continue;
    }
    builder.SetInsertPoint(array->getNextNode());
    Value* own = builder.CreatePtrAdd(array, builder.CreateMul(lane, builder.getInt64(size)));
    array->replaceUsesWithIf(own, [&](const llvm::Use& use) { return use.getUser() != own; });
  }
  return lane;
}

bool isLaneIndex(const llvm::Instruction& inst) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&inst);
  return call && call->getCalledOperand()->getName() == laneSymbol;
}

} // namespace cujit::cpu::simd
