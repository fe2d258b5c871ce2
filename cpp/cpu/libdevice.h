#pragma once

#include <llvm/ADT/StringRef.h>

namespace cujit::cpu {

/// The host's version of a libdevice function, named without "__nv_" and with libdevice's C
/// signature. Null for those that the C library has under the same name.
void* findLibdeviceFunction(llvm::StringRef name);

} // namespace cujit::cpu
