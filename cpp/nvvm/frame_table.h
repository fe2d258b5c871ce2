// nvJitLink reorders the entries of .debug_frame, but leaves each function's entry pointing to
// where its common entry (CIE) was before. cuda-gdb drops such an entry, and then reads a device
// function's variables, and its callers', from the wrong addresses.
#pragma once

#include <string>

namespace cujit::nvvm {

/// The assembler writes a CIE before each function's entry, so that is the one to point to.
void repairFrameTable(std::string& cubin);

} // namespace cujit::nvvm
