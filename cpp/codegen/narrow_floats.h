// F16 and BF16 from integer and float32 operations, correctly rounded, for any target.
#pragma once

#include "codegen/target.h"

namespace cujit::codegen {

constexpr bool isNarrowFloat(Scalar scalar) {
  return scalar == Scalar::F16 || scalar == Scalar::BF16;
}

/// To float32, which is exact.
llvm::Value* widenFloat(Builder& builder, llvm::Value* bits, Scalar from);

/// From float32 or float64, rounding once.
llvm::Value* narrowFloat(Builder& builder, llvm::Value* value, Scalar to);

llvm::Value* integerToNarrowFloat(Builder& builder, llvm::Value* value, bool isSigned, Scalar to);

/// a * b + c for widened operands, rounding once.
llvm::Value* narrowFma(Builder& builder, Values widened, Scalar to);

} // namespace cujit::codegen
