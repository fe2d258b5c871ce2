// What the modifiers of float instructions do to a value.
#pragma once

#include "passes/ptx/instruction.h"

#include <cmath>

namespace cujit::passes {

constexpr llvm::StringRef roundingModes = "rn rz rm rp";

Inst* isNan(Builder& builder, Inst* value);
Inst* bitsOf(Builder& builder, Inst* value);
/// Zero included.
Inst* isBelowNormal(Builder& builder, Inst* value);

/// .ftz: a subnormal becomes a zero of its sign.
Inst* flushSubnormal(Builder& builder, Inst* value);
/// As flushSubnormal, for a rounded result. A GPU rounds as though exponents had no lower limit,
/// which `doubled`, the same operation with twice the exact result, reproduces.
Inst* flushUnderflow(Builder& builder, Inst* value, Inst* doubled);
Inst* twice(Builder& builder, Inst* value);
/// .sat: into [0, 1], with NaN as 0.
Inst* saturate(Builder& builder, Inst* value);
/// .relu: a negative number becomes 0.
Inst* dropNegative(Builder& builder, Inst* value);
/// Below 64 bits, arithmetic on a GPU gives one NaN only.
Inst* canonicalNan(Builder& builder, Inst* value);

/// Calls the libdevice function `stem` that rounds as `mode` says, such as "fadd_rd" for "rm".
Inst* callRounded(Builder& builder, const std::string& stem, llvm::StringRef mode, Scalar result,
                  llvm::ArrayRef<Inst*> operands);

/// Two 16-bit floats as an I32.
Inst* packPair(Builder& builder, Inst* low, Inst* high);

} // namespace cujit::passes
