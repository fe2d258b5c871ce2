// PTX's literals and constant expressions.
#pragma once

#include "passes/ptx/registers.h"

namespace cujit::passes {

/// Such as `(0xF0 & 0xCC) ^ ~%3`, where %3 is an "n" operand. Throws TypingError for anything else.
int64_t evaluateInteger(ptx::Tokens tokens, const PtxRegisters& registers);

/// An F32 for `0f3F800000`, an F64 for `-1.5` or `0d3FF0000000000000`, and null for anything else.
ir::Inst* floatLiteral(ir::Builder& builder, ptx::Tokens tokens);

} // namespace cujit::passes
