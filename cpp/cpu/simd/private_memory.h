#pragma once

#include <llvm/IR/Function.h>

namespace cujit::cpu::simd {

/// Makes each local array large enough for `width` lanes, and has each lane use its own part. Where
/// it can, it interleaves the parts, so that lanes with one index touch neighbouring memory.
/// Returns the instruction that stands for a lane's position in its group.
llvm::Instruction* shareLocalArrays(llvm::Function& thread, unsigned width);

bool isLaneIndex(const llvm::Instruction& inst);

} // namespace cujit::cpu::simd
