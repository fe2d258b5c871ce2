// Evaluates instructions whose operands are constants, with the bits that every target would give.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace cujit::ir {

/// Rounds to nearest.
uint64_t floatToBits(Scalar type, double value);
double floatFromBits(Scalar type, uint64_t bits);

/// The result's bits, or nothing when the op does not fold or has no single answer.
std::optional<uint64_t> foldConstants(Op op, Scalar type, llvm::ArrayRef<Inst*> operands);

} // namespace cujit::ir
