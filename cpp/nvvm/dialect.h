// Below compute_100, libNVVM reads only LLVM 7's dialect, with typed pointers. This is the one
// place that knows it: every pointer is an i8*, and is cast where it is used.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace cujit::nvvm {

/// Covers what codegen/ and GpuTarget emit, not all of LLVM IR. A declaration that needs another
/// pointer type than i8* says so with the `elementtype` attribute.
std::string writeDialect(const llvm::Module& module);

} // namespace cujit::nvvm
