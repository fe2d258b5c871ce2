#pragma once

#include "ir/options.h"

namespace cujit::nvvm {

/// libNVVM and nvJitLink spell these alike.
inline std::vector<std::string> floatFlags(const ir::Options& options) {
  if (options.fastmath)
    return {"-fma=1", "-ftz=1", "-prec-div=0", "-prec-sqrt=0"};
  // The typer has decided what fuses, so that every variant gives the same bits.
  return {"-fma=0"};
}

} // namespace cujit::nvvm
